"""A dedicated pod is a model pod that a benchmark starts for one run.

A Job keeps it, since a Job has a deadline: the devices come back even if no operator is left to free them.
"""

from specinference.api import names
from specinference.api.base import Manifest
from specinference.api.kinds import Kind
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference
from specinference.manifests import parts, placement, revisions
from specinference.manifests.model_pod import pod_template

_ROLE = "dedicated"
_RESTARTS = 100
"""The operator gives a crashing engine up long before this, and says why."""


def dedicated_job(
    name: str,
    benchmark: SpeculativeBenchmark,
    inference: SpeculativeInference,
    variant: Variant,
    image: str,
    deadline_seconds: int,
) -> Manifest:
    template = pod_template(_renamed(inference, benchmark), variant, image)
    labels = {**names.benchmark_labels(benchmark.name), names.ROLE_LABEL: _ROLE}
    # Without the pair's label it is outside the pair's Services, budget and autoscaler.
    del template["metadata"]["labels"][names.INFERENCE_LABEL]
    template["metadata"]["labels"] |= labels
    template["spec"] |= placement.placement(inference) | {"restartPolicy": "OnFailure"}
    spec = {"backoffLimit": _RESTARTS, "activeDeadlineSeconds": deadline_seconds, "template": template}
    return parts.child(Kind.JOB, name, benchmark, labels, spec=spec)


def _renamed(inference: SpeculativeInference, benchmark: SpeculativeBenchmark) -> SpeculativeInference:
    """Returns the pair under a name that no pair can have, so that the sidecars' metrics stay apart."""
    served = {"served_model_name": inference.spec.served_name(inference.name)}
    return inference.model_copy(
        update={
            "metadata": inference.metadata.but(name=names.label_value(f"{_ROLE}.{benchmark.name}")),
            "spec": revisions.as_deployed(inference).model_copy(update=served),
        }
    )
