"""Benchmarks and tunings find here the pair that they refer to, and a pod of it to send requests to."""

from pydantic import ValidationError

from specinference.api.base import Manifest
from specinference.api.inference_status import Phase
from specinference.api.kinds import Kind
from specinference.api.profiles import Variant
from specinference.api.reasons import Reason
from specinference.api.resources import SpeculativeInference
from specinference.controller.common.result import Health, reconciling
from specinference.controller.common.variants import VariantState, read_variant
from specinference.controller.runtime.cache import View


def find_inference(name: str, view: View) -> SpeculativeInference | None:
    """Returns None also when its spec is invalid."""
    live = view.get(Kind.INFERENCE, name)
    try:
        return SpeculativeInference.parse(live) if live else None
    except ValidationError:
        return None


def inference_not_found(name: str) -> Health:
    message = f"This namespace has no valid SpeculativeInference {name}. Create it, or correct the name."
    return reconciling(Reason.INFERENCE_NOT_FOUND, message)


def ready_pod(inference: SpeculativeInference, variant: Variant, view: View) -> Manifest | None:
    """Returns a pod that serves this very spec."""
    status, state = inference.status.of(variant), read_variant(inference.name, variant, view)
    if not (inference.is_observed and status and status.phase is Phase.READY):
        return None
    if not (status.up_to_date or _waits_for_the_borrower(inference, state)):
        return None
    return next((pod for pod in state.ready_pods if pod["status"].get("podIP")), None)


def _waits_for_the_borrower(inference: SpeculativeInference, state: VariantState) -> bool:
    """Tells whether an edit that does not bear on speed waits for a tuning, which must not wait for it."""
    is_as_fast = state.revision is not None and state.revision.shared_hash == inference.status.shared_hash
    return inference.status.borrowed_by is not None and is_as_fast and state.is_rolled_out
