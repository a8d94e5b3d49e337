"""A pair lends the devices of its idle speculative variant to a tuning that asks for them."""

from specinference.api.kinds import Kind
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeTuning
from specinference.controller.common.watches import referring_to
from specinference.controller.routing.decision import Situation, decide, variants_in, wanted_variant
from specinference.controller.runtime.cache import View


def borrower(inference: str, situation: Situation, view: View) -> str | None:
    """Returns the tuning that is to have the devices. A loan begins only while the variant is idle."""
    holder = situation.borrowed_by
    asking: list[str] = []
    for tuning in referring_to(inference, Kind.TUNING, view):
        name, status = tuning["metadata"]["name"], SpeculativeTuning.status_of(tuning)
        is_restored = name == holder and status.phase is None and not status.conditions
        if "deletionTimestamp" not in tuning["metadata"] and (status.borrowing or is_restored):
            asking.append(name)
    if holder:
        return holder if holder in asking else None
    return asking[0] if asking and _is_idle(situation) else None


def _is_idle(situation: Situation) -> bool:
    uses = situation.selected, decide(situation).serving, wanted_variant(situation).serving
    return not any(Variant.SPECULATIVE in variants_in(use) for use in uses)
