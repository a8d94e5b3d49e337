"""This module reads a pair's situation from the cache, and keeps what the cache cannot tell: its history."""

from dataclasses import dataclass, field, replace
from typing import Self

from specinference.api.base import Manifest
from specinference.api.inference_status import BOTH, SERVING, InferenceStatus, Serving
from specinference.api.kinds import Kind
from specinference.api.profiles import Variant
from specinference.api.reasons import Reason
from specinference.api.resources import SpeculativeInference
from specinference.controller.common.controls import Controls
from specinference.controller.common.notes import Notes
from specinference.controller.common.variants import VariantState
from specinference.controller.common.verdicts import faulted_by, runs_by_benchmark, verdict_in_force
from specinference.controller.routing.decision import (
    Backend,
    Situation,
    decide,
    preferred_variant,
    variants_in,
    wanted_variant,
)
from specinference.controller.runtime.cache import View
from specinference.manifests.inference import service_selector

RECOVERY_SECONDS = 5
"""A variant that went down must stay ready for this long before traffic goes back to it."""


def read_situation(inference: Manifest, states: dict[Variant, VariantState], view: View) -> Situation:
    name, controls = inference["metadata"]["name"], Controls.of(inference)
    speculative, verdict, finder = states[Variant.SPECULATIVE], None, None
    if hashes := speculative.hashes:
        runs = runs_by_benchmark(name, view)
        if benchmark := controls.traffic.benchmark_ref:
            verdict = verdict_in_force(runs.get(benchmark.name, []), hashes)
        finder = faulted_by(runs, hashes)
    backends = {
        variant: Backend(state.replicas, state.capacity, is_deployed=state.deployment is not None)
        for variant, state in states.items()
    }
    selected = selected_by(view.get(Kind.SERVICE, name))
    situation = Situation(
        controls,
        backends,
        selected,
        None,
        verdict,
        tuple(speculative.profiles),
        is_lossy=speculative.is_lossy,
        faulted_by=finder,
    )
    return with_notes(situation, {variant: state.notes for variant, state in states.items()})


def with_notes(situation: Situation, notes: dict[Variant, Notes]) -> Situation:
    """Returns the situation as it is once the Deployments hold these notes."""
    backends = {
        variant: replace(
            situation.backends[variant],
            is_restarting=note.is_restarting,
            canary=note.canary.phase if note.canary else None,
            is_carrying=note.is_carrying,
        )
        for variant, note in notes.items()
    }
    speculative = notes[Variant.SPECULATIVE]
    return replace(
        situation,
        backends=backends,
        borrowed_by=speculative.borrowed_by,
        verdict=speculative.next_verdict or situation.verdict,
        is_withdrawn=speculative.withdrawal is not None,
    )


def selected_by(service: Manifest | None) -> Serving | None:
    """Returns None if the front Service is missing, or has a selector that is none of ours."""
    if service is None:
        return None
    name, selector = service["metadata"]["name"], service["spec"].get("selector")
    choices: tuple[Serving, ...] = (*Variant, BOTH)
    return next((serving for serving in choices if selector == service_selector(name, serving)), None)


def first_variant(inference: SpeculativeInference) -> Variant:
    """Returns where the front Service points before any pod or verdict exists."""
    replicas = inference.spec.replicas
    backends = {variant: Backend(replicas.of(variant)) for variant in Variant}
    controls = Controls.of(inference.dump())
    is_lossy = inference.spec.speculation.lossy_setting is not None
    situation = Situation(controls, backends, profiles=(inference.spec.profile,), is_lossy=is_lossy)
    return Variant((decide if replicas.serving is None else wanted_variant)(situation).serving)


@dataclass
class History:
    """The history is what routing remembers of one pair. A new leader starts it from the status."""

    preferred: Variant | None = None
    _ready: dict[Variant, int] = field(default_factory=dict)
    _short_of_a_pod: set[Variant] = field(default_factory=set)
    _ready_since: dict[Variant, float | None] = field(default_factory=dict)
    """This has the variants that are recovering, with None while they are still down."""

    @classmethod
    def resumed(cls, status: InferenceStatus, selected: Serving | None) -> Self:
        serving = status.condition(SERVING)
        history = cls(status.preferred or (selected if isinstance(selected, Variant) else None))
        if isinstance(selected, Variant) and serving and serving.reason == Reason.RECOVERING:
            history._ready_since[selected.twin] = None
        return history

    def add(self, situation: Situation, now: float) -> Situation:
        """Takes note of the situation, and returns it with what the history knows."""
        for variant, backend in situation.backends.items():
            self._note(variant, backend, variant in variants_in(situation.selected), now)
        backends = {
            variant: replace(backend, is_recovering=variant in self._ready_since)
            for variant, backend in situation.backends.items()
        }
        situation = replace(situation, backends=backends, preferred=self.preferred)
        self.preferred = Variant(preferred_variant(situation).serving)
        return situation

    def seconds_until_recovered(self, now: float) -> float | None:
        ends = (since + RECOVERY_SECONDS for since in self._ready_since.values() if since)
        return min((end - now for end in ends), default=None)

    def _note(self, variant: Variant, backend: Backend, is_serving: bool, now: float) -> None:
        before, self._ready[variant] = self._ready.get(variant, 0), backend.ready
        has_lost_a_pod = backend.ready < min(before, backend.replicas) and not backend.is_restarting
        if has_lost_a_pod and backend.ready:
            self._short_of_a_pod.add(variant)
        elif backend.ready > before and variant in self._short_of_a_pod:
            self._short_of_a_pod.remove(variant)
            if not is_serving:  # or one flapping pod of many would pull a restart's traffic to and fro
                self._ready_since[variant] = now

        if not backend.ready:
            if (has_lost_a_pod and is_serving) or variant in self._ready_since:
                self._ready_since[variant] = None
        elif variant in self._ready_since:
            since = self._ready_since[variant] = self._ready_since[variant] or now
            if now - since >= RECOVERY_SECONDS:
                del self._ready_since[variant]
