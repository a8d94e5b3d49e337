"""Digests that say when a spec has changed in a way that matters, and the pinning of hub references.

Digests are stored in the cluster. They leave out every field that has its default, so that a release which
adds a field changes none of them: no model restarts, and no verdict goes stale.
"""

from typing import Any

from specinference.api import references
from specinference.api.base import Model, digest
from specinference.api.inference import InferenceSpec
from specinference.api.references import HubRef


def stable_digest(model: Model, **selection: Any) -> str:
    fields = model.model_dump(mode="json", exclude_defaults=True, **selection)
    # A block is left empty when all that is set in it lies outside the selection.
    return digest({name: value for name, value in fields.items() if value != {}})


def shared_hash(spec: InferenceSpec) -> str:
    """Returns a hash of what shapes the speed of both variants."""
    return stable_digest(
        spec,
        include={"model": True, "engine": True, "hardware": True, "pod": {"node_selector", "affinity"}},
        exclude={"engine": {"api_key_secret_ref", "startup_timeout"}},
    )


def speculation_hash(spec: InferenceSpec) -> str:
    return stable_digest(spec.speculation)


def pod_hash(spec: InferenceSpec) -> str:
    """Returns a hash of all that goes into the pods of both variants."""
    outside_the_pods = {"preflight_policy", "replicas", "traffic", "rollout", "metrics"}
    return stable_digest(spec, exclude={"speculation", *outside_the_pods})


def pinned(spec: InferenceSpec, commits: dict[str, str]) -> InferenceSpec:
    """The spec with each hub reference that has a commit pointing at that commit."""
    draft = spec.speculation.draft_model
    speculation = spec.speculation.model_copy(update={"draft_model": draft and pin(draft, commits)})
    return spec.model_copy(update={"model": pin(spec.model, commits), "speculation": speculation})


def pin(reference: str, commits: dict[str, str]) -> str:
    parsed = references.parse(reference)
    if isinstance(parsed, HubRef) and reference in commits:
        return str(HubRef(parsed.repo, commits[reference]))
    return reference
