"""The plan is what a reconcile will write to the Deployments, given the spec and what exists. Pure."""

from dataclasses import dataclass, field, replace

from specinference.api.base import seconds
from specinference.api.inference_status import Phase
from specinference.api.profiles import Variant
from specinference.api.reasons import Reason
from specinference.api.workloads import Verdict
from specinference.controller.common.canary import CanaryPhase
from specinference.controller.common.notes import FirstPod, Notes, Withdrawal
from specinference.controller.common.phases import Progress
from specinference.controller.common.revision import Hashes, Revision
from specinference.controller.common.variants import VariantState
from specinference.controller.inference import first_pod, handover
from specinference.controller.inference.pair import Pair
from specinference.controller.inference.preflight import Validation
from specinference.controller.inference.rollout import (
    RolloutPlan,
    RolloutState,
    Soak,
    plan_no_update,
    plan_rollout,
)
from specinference.controller.inference.verification import Verification
from specinference.controller.routing.decision import Situation, decide, variants_in, wanted_variant
from specinference.controller.routing.situation import with_notes

States = dict[Variant, VariantState]
SPECULATIVE = Variant.SPECULATIVE


@dataclass(frozen=True)
class Findings:
    """The findings are what a reconcile has learnt from other objects than the pair and its Deployments."""

    borrowed_by: str | None = None
    verification: Verification = field(default_factory=Verification)
    withdrawal: Withdrawal | None = None
    progress: dict[Variant, Progress] = field(default_factory=dict)
    """This is read only for a pair with `replicas.serving`."""

    def progress_of(self, variant: Variant) -> Progress:
        return self.progress.get(variant, Progress(Phase.PENDING))


@dataclass(frozen=True)
class Plan:
    targets: dict[Variant, Revision]
    """Each variant is to run the spec once that has been validated, and until then what it has."""
    replicas: dict[Variant, int]
    notes: dict[Variant, Notes]
    rollout: RolloutPlan = field(default_factory=RolloutPlan)
    update: frozenset[Variant] = frozenset()
    """These get their target's template now."""
    soak: Soak | None = None
    step: handover.Step | None = None
    """This is the next step of a handover, if one is under way."""
    verification: Verification = field(default_factory=Verification)

    @property
    def hashes(self) -> Hashes | None:
        speculative = self.targets.get(SPECULATIVE)
        return speculative.hashes if speculative else None

    @property
    def write_order(self) -> list[Variant]:
        if self.step:  # the note of how much room there is must be stored before a pod is given up
            return [self.step.sides.wanted, self.step.sides.wanted.twin]
        # The canary goes last: when it leaves `both`, routing must already know of its twin's restart.
        return sorted(Variant, key=lambda variant: variant in self.rollout.canaries)

    @property
    def soak_seconds_left(self) -> float | None:
        canaries = (canary for note in self.notes.values() for canary in note.canaries if canary.since)
        return next(map(self.soak.seconds_left, canaries), None) if self.soak else None


def make_plan(
    pair: Pair, validation: Validation, states: States, situation: Situation, findings: Findings, now: str
) -> Plan:
    running = {variant: state.build.revision for variant, state in states.items() if state.build}
    if pair.controls.is_paused:
        replicas = {variant: state.replicas for variant, state in states.items()}
        return Plan(running, replicas, {variant: state.notes for variant, state in states.items()})

    # An edit that waits for preflight or for its verification is no goal yet.
    goals = validation.revisions if validation.passed and not findings.verification.obstacle else {}
    outdated = {each for each in goals if not (each in running and running[each].runs_like(goals[each]))}
    coming = findings.verification.verdict if SPECULATIVE in outdated else None
    told = Notes(
        borrowed_by=findings.borrowed_by,
        next_verdict=_unless_faster(coming) if goals else states[SPECULATIVE].notes.next_verdict,
        withdrawal=findings.withdrawal,
    )
    situation = replace(
        situation, verdict=told.next_verdict or situation.verdict, is_withdrawn=bool(told.withdrawal)
    )
    routing = decide(situation)
    serving = variants_in(routing.serving)
    soak = Soak(seconds(pair.rollout.soak), now, is_routed=routing.serving == situation.selected)

    untried = {each for each in outdated if not first_pod.has_failed_with(states[each], goals[each])}
    sides = _sides(pair, states, situation, findings, untried, is_faster=coming is Verdict.FASTER)
    carrier, step = handover.plan(sides, soak)
    replicas = step.replicas if step else pair.replicas.at_rest(carrier)
    before = {each: _rollout_state(replicas[each], states[each], goals.get(each)) for each in Variant}
    if step:
        rollout = step.rollout
    elif goals and routing.reason is not Reason.RECOVERING:
        # Traffic that is about to go back would make the wrong variant the canary.
        rollout = plan_rollout(before, serving, soak)
    else:
        rollout = plan_no_update(before, soak)

    is_handing_over = bool(step and step.note)
    notes = {
        variant: replace(
            told if variant is SPECULATIVE else Notes(),
            is_restarting=_is_restarting(state, variant in rollout.due),
            canary=rollout.canaries.get(variant),
            is_carrying=is_handing_over or (variant is carrier and pair.replicas.serving is not None),
            handover=step.note if step and variant is carrier else None,
            first_pod=state.notes.first_pod if is_handing_over and variant is not carrier else None,
        )
        for variant, state in states.items()
    }
    # Traffic moves first, so that no request reaches a pod that is about to go. The notes tell it to.
    staying = variants_in(decide(with_notes(situation, notes)).serving)
    leaving = variants_in(situation.selected) - staying
    # A Deployment that is not of our making yet can take no note without taking the template too.
    update = rollout.due - {variant for variant in leaving if states[variant].capacity and variant in running}

    targets = validation.revisions if validation.passed else running
    replicas |= {SPECULATIVE: 0} if findings.borrowed_by else {}
    plan = Plan(targets, replicas, notes, rollout, update, soak, step, findings.verification)
    if pair.replicas.serving is None or carrier not in running:
        return plan
    if carrier in update:
        is_exposed = carrier in staying and not _twin_has_tried(carrier, before[carrier], rollout)
        note = first_pod.for_edit(states[carrier], goals[carrier], is_needed=is_exposed and soak.seconds > 0)
    else:
        note = first_pod.advanced(states[carrier], goals.get(carrier), findings.progress_of(carrier), soak)
    return _with_first_pod(plan, carrier, states[carrier], note) if note else plan


def _unless_faster(verdict: Verdict | None) -> Verdict | None:
    """Routing is not told of a win before the pods have the edit: it would send traffic to the old ones."""
    return None if verdict is Verdict.FASTER else verdict


def _sides(
    pair: Pair,
    states: States,
    situation: Situation,
    findings: Findings,
    outdated: set[Variant],
    is_faster: bool,
) -> handover.Sides:
    won = replace(situation, verdict=Verdict.FASTER, faulted_by=None, is_withdrawn=False)
    wanted = Variant(wanted_variant(won if is_faster else situation).serving)
    return handover.Sides(
        wanted,
        new=states[wanted],
        old=states[wanted.twin],
        replicas=pair.replicas,
        progress=findings.progress_of(wanted),
        old_progress=findings.progress_of(wanted.twin),
        selected=variants_in(situation.selected),
        decided=variants_in(decide(situation).serving),
        is_outdated=wanted in outdated,
        is_urgent=pair.controls.override is wanted,
    )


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


def _twin_has_tried(variant: Variant, state: RolloutState, rollout: RolloutPlan) -> bool:
    canary = rollout.canaries.get(variant.twin)
    return state.shared_part_is_outdated and canary is not None and canary.phase is CanaryPhase.PASSED


def _with_first_pod(plan: Plan, variant: Variant, state: VariantState, note: FirstPod) -> Plan:
    update = plan.update - {variant} if note.has_failed else plan.update
    notes = replace(
        plan.notes[variant],
        first_pod=note,
        canary=plan.step.canary if plan.step else None,
        is_restarting=_is_restarting(state, variant in update),
    )
    rollout = replace(plan.rollout, is_without_canary=False)
    return replace(plan, notes=plan.notes | {variant: notes}, rollout=rollout, update=update)
