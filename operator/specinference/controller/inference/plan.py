"""The plan is what a reconcile will write to the Deployments, given the spec and what exists. Pure."""

from dataclasses import dataclass, field

from specinference.api.base import seconds
from specinference.api.profiles import Variant
from specinference.api.reasons import Reason
from specinference.controller.common.revision import Hashes, Revision
from specinference.controller.common.variants import Notes, VariantState
from specinference.controller.inference.pair import Pair
from specinference.controller.inference.preflight import Validation
from specinference.controller.inference.rollout import (
    RolloutPlan,
    RolloutState,
    Soak,
    plan_no_update,
    plan_rollout,
)
from specinference.controller.routing.decision import Situation, decide, variants_in
from specinference.controller.routing.situation import with_notes


@dataclass(frozen=True)
class Plan:
    targets: dict[Variant, Revision]
    """Each variant is to run the spec once that has been validated, and until then what it has."""
    replicas: dict[Variant, int]
    notes: dict[Variant, Notes]
    rollout: RolloutPlan = field(default_factory=RolloutPlan)
    update: frozenset[Variant] = frozenset()
    """These get their target's template now."""
    soak_seconds_left: float | None = None

    @property
    def hashes(self) -> Hashes | None:
        speculative = self.targets.get(Variant.SPECULATIVE)
        return speculative.hashes if speculative else None


def make_plan(
    pair: Pair,
    validation: Validation,
    states: dict[Variant, VariantState],
    situation: Situation,
    borrowed_by: str | None,
    now: str,
) -> Plan:
    running = {variant: state.build.revision for variant, state in states.items() if state.build}
    if pair.controls.is_paused:
        replicas = {variant: state.replicas for variant, state in states.items()}
        return Plan(running, replicas, {variant: state.notes for variant, state in states.items()})

    targets = validation.revisions if validation.passed else running
    before = {
        variant: _rollout_state(pair.replicas.of(variant), states[variant], targets.get(variant))
        for variant in Variant
    }
    routing = decide(situation)
    soak = Soak(seconds(pair.rollout.soak), now, is_routed=routing.serving == situation.selected)
    # Traffic that is about to go back would make the wrong variant the canary.
    if validation.passed and routing.reason is not Reason.RECOVERING:
        rollout = plan_rollout(before, variants_in(routing.serving), soak)
    else:
        rollout = plan_no_update(before, soak)

    replicas = {variant: pair.replicas.of(variant) for variant in Variant}
    if borrowed_by:
        replicas[Variant.SPECULATIVE] = 0
    notes = {
        variant: Notes(
            is_restarting=_is_restarting(states[variant], variant in rollout.due),
            canary=rollout.canaries.get(variant),
            borrowed_by=borrowed_by if variant is Variant.SPECULATIVE else None,
        )
        for variant in Variant
    }
    # Traffic moves first, so that no request reaches a pod that is about to go. The notes tell it to.
    leaving = variants_in(situation.selected) - variants_in(decide(with_notes(situation, notes)).serving)
    # A Deployment that is not of our making yet can take no note without taking the template too.
    update = rollout.due - {variant for variant in leaving if states[variant].capacity and variant in running}
    left = next(map(soak.seconds_left, rollout.canaries.values()), None)
    return Plan(targets, replicas, notes, rollout, update, left)


def _rollout_state(replicas: int, state: VariantState, target: Revision | None) -> RolloutState:
    running = state.build.revision if state.build else None
    is_outdated = target is not None and not (running and running.runs_like(target))
    shares_target = target is not None and running is not None and running.pod_hash == target.pod_hash
    return RolloutState(
        replicas,
        ready_pods=state.ready_pods if state.capacity else [],
        is_complete=state.is_complete,
        is_outdated=is_outdated,
        shared_part_is_outdated=is_outdated and state.deployment is not None and not shares_target,
        is_restarting=state.notes.is_restarting,
        canary=state.notes.canary,
    )


def _is_restarting(state: VariantState, is_due: bool) -> bool:
    return state.replicas > 0 and (is_due or (state.notes.is_restarting and not state.is_complete))
