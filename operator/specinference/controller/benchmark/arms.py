"""The two pods that a benchmark measures, or why there are none yet."""

from dataclasses import dataclass

from pydantic import ValidationError

from specinference.api.base import Manifest
from specinference.api.inference_status import COMPARABLE, Phase
from specinference.api.kinds import Kind
from specinference.api.names import ENGINE_CONTAINER, ENGINE_PORT
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference
from specinference.api.status import READY
from specinference.controller.common import pods
from specinference.controller.common.result import Health, reconciling
from specinference.controller.common.verdicts import Hashes
from specinference.controller.runtime.cache import View
from specinference.manifests.model_pod import selector

_NOT_APPLIED = ("InvalidSpec", "Forbidden", "NameConflict")
"""With these a pass may have ended early, and left the rest of the status as it was."""


@dataclass(frozen=True)
class Arms:
    inference: SpeculativeInference
    baseline: Manifest
    speculative: Manifest


def find_inference(name: str, view: View) -> SpeculativeInference | None:
    """None also when its spec is invalid."""
    live = view.get(Kind.INFERENCE, name)
    try:
        return SpeculativeInference.parse(live) if live else None
    except ValidationError:
        return None


def inference_not_found(name: str) -> Health:
    message = f"This namespace has no valid SpeculativeInference {name}. Create it, or correct the name."
    return reconciling("InferenceNotFound", message)


def find_hashes(name: str, view: View) -> Hashes | None:
    """Of what runs. A bad edit to the spec leaves them, and so the verdict, as they are."""
    status = SpeculativeInference.status_of(view.get(Kind.INFERENCE, name) or {})
    return (
        Hashes(status.shared_hash, status.speculation_hash)
        if status.shared_hash and status.speculation_hash
        else None
    )


def find_arms(benchmark: SpeculativeBenchmark, view: View) -> Arms | Health:
    """One ready pod of each variant, or what the benchmark waits for."""
    owners, found = {}, {}
    names = {
        Variant.SPECULATIVE: benchmark.spec.inference_ref.name,
        Variant.BASELINE: benchmark.spec.baseline_name,
    }
    for variant, name in names.items():
        if (owner := find_inference(name, view)) is None:
            return inference_not_found(name)
        if (pod := ready_pod(owner, variant, view)) is None:
            return _not_ready(owner, variant)
        owners[variant], found[variant] = owner, pod

    inference, lender = owners[Variant.SPECULATIVE], owners[Variant.BASELINE]
    if difference := _difference(inference, lender, list(found.values())):
        return reconciling("NotComparable", difference)
    return Arms(inference, found[Variant.BASELINE], found[Variant.SPECULATIVE])


def ready_pod(inference: SpeculativeInference, variant: Variant, view: View) -> Manifest | None:
    """A pod that serves this very spec."""
    status = inference.status.of(variant)
    if not (inference.is_observed and status and status.phase is Phase.READY and status.up_to_date):
        return None
    if (ready := inference.status.condition(READY)) and ready.reason in _NOT_APPLIED:
        return None
    candidates = view.labelled(Kind.POD, selector(inference.name, variant))
    return next((pod for pod in candidates if pods.is_ready(pod) and pod["status"].get("podIP")), None)


def url_of(pod: Manifest) -> str:
    """Not its Service: counters are a pod's own, and a Service may have several pods."""
    address = pod["status"]["podIP"]
    return f"http://{f'[{address}]' if ':' in address else address}:{ENGINE_PORT}"


def life_of(pod: Manifest) -> str:
    """Changes when the pod is replaced or its engine restarts."""
    return f"{pod['metadata']['uid']}/{pods.containers(pod).get(ENGINE_CONTAINER, {}).get('restartCount', 0)}"


def _not_ready(inference: SpeculativeInference, variant: Variant) -> Health:
    status = inference.status.of(variant)
    subject = f"the {variant} variant of {inference.name}"
    if inference.status.borrowed_by and variant is Variant.SPECULATIVE:
        message = f"Waiting for the SpeculativeTuning {inference.status.borrowed_by} to give {subject} back."
    elif status and status.phase is Phase.SCALED_TO_ZERO:
        message = f"Waiting for a pod of {subject}: set its replicas.{variant} to 1."
    else:
        message = f"Waiting for {subject} to be ready."
    return reconciling("WaitingForPods", message)


def _difference(
    inference: SpeculativeInference, lender: SpeculativeInference, arms: list[Manifest]
) -> str | None:
    if inference.name == lender.name:
        comparable = inference.status.condition(COMPARABLE)
        return comparable.message if comparable and comparable.status != "True" else None
    pair = f"{inference.name} and {lender.name}"
    if inference.status.shared_hash != lender.status.shared_hash:
        return f"{pair} differ in their sharedHash. Give them the same model, engine and hardware."
    if inference.spec.served_name(inference.name) != lender.spec.served_name(lender.name):
        return f"{pair} serve their model under different names. Give them the same servedModelName."
    if inference.spec.engine.api_key_secret_ref != lender.spec.engine.api_key_secret_ref:
        return f"{pair} require different API keys. Give them the same engine.apiKeySecretRef."
    if len(pods.engine_images(arms)) > 1:
        return f"{pair} run different builds of one image tag. Pin engine.image by digest."
    return None
