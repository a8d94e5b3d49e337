"""Which variant the user wants behind the front Service, and which may not go there. Pure."""

from dataclasses import dataclass

from specinference.api.names import PAUSED_ANNOTATION, TRAFFIC_OVERRIDE_ANNOTATION
from specinference.api.profiles import Profile, Variant
from specinference.api.resources import SpeculativeInference
from specinference.api.workloads import Verdict


@dataclass(frozen=True)
class Choice:
    variant: Variant
    reason: str
    because: str
    """Ends the sentence "The front Service points at the baseline variant, because ..."."""
    is_warning: bool = False


def is_paused(inference: SpeculativeInference) -> bool:
    return inference.metadata.annotations.get(PAUSED_ANNOTATION, "").lower() == "true"


def override_of(inference: SpeculativeInference) -> Variant | None:
    value = inference.metadata.annotations.get(TRAFFIC_OVERRIDE_ANNOTATION, "").lower()
    return next((variant for variant in Variant if variant == value), None)


def wish_of(inference: SpeculativeInference, verdict: Verdict | None, bar: Choice | None) -> Choice:
    """`verdict` is the named benchmark's on the current hashes. `bar` is from `bar_on_speculative`."""
    wish = _asked_for(inference, verdict)
    return bar if bar and wish.variant is Variant.SPECULATIVE else wish


def bar_on_speculative(
    inference: SpeculativeInference, profiles: list[Profile], borrowed_by: str | None = None
) -> Choice | None:
    """Why the speculative variant may get no traffic. `profiles` are those that its pods run or will run."""
    if borrowed_by:
        because = f"the SpeculativeTuning {borrowed_by} has borrowed the speculative variant's devices"
        return Choice(Variant.BASELINE, "Borrowed", because)
    greedy = next((profile for profile in profiles if profile.traits.greedy_only), None)
    if greedy and not inference.spec.traffic.allow_greedy:
        because = (
            f"{greedy} compiles speculation greedy, and would silently ignore temperature; "
            "set traffic.allowGreedy to serve from it all the same"
        )
        return Choice(Variant.BASELINE, "SamplingNotPreserved", because, is_warning=True)
    return None


def _asked_for(inference: SpeculativeInference, verdict: Verdict | None) -> Choice:
    traffic = inference.spec.traffic
    if override := override_of(inference):
        return Choice(override, "Override", f"the annotation {TRAFFIC_OVERRIDE_ANNOTATION} says so")
    if traffic.variant != "Auto" or traffic.benchmark_ref is None:
        return Choice(Variant(traffic.variant.lower()), "Requested", f"traffic.variant is {traffic.variant}")
    benchmark = f"the SpeculativeBenchmark {traffic.benchmark_ref.name}"
    if verdict is None:
        return Choice(
            Variant.BASELINE, "NoVerdict", f"{benchmark} has no conclusive verdict on the current settings"
        )
    variant = Variant.SPECULATIVE if verdict is Verdict.FASTER else Variant.BASELINE
    return Choice(variant, "Verdict", f"{benchmark} found {verdict}")
