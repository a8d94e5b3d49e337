"""With `replicas.serving` and no twin, an edit is tried on one pod, and taken back if that fails."""

import pytest

from specinference.api.inference_status import Phase
from specinference.api.workloads import Verdict
from specinference.controller.common.canary import CanaryPhase
from specinference.controller.common.phases import Progress
from specinference.controller.common.result import reconciling
from specinference.controller.inference.verification import Verification
from specinference.controller.routing.decision import decide
from specinference.controller.routing.situation import with_notes
from tests.harness import specs
from tests.harness.specs import AUTO
from tests.unit.controller.pairs import BASELINE, NEW_IMAGE, NEW_WINDOW, SPECULATIVE, Scene, pod, running

REPLICAS = specs.serving(3)
LATER = "2026-01-01T12:01:00Z"


def scene(speculative, edit=NEW_WINDOW, **changes):
    options = {"replicas": REPLICAS, "traffic": {"variant": "Speculative"}} | edit | changes
    return Scene(running(BASELINE, 0), speculative, SPECULATIVE, **options)


def rolling(note, **first):
    """Returns the variant with one pod of the edit beside two older ones."""
    new = pod("new", **first)
    new["metadata"]["labels"]["pod-template-hash"] = "new"
    pods = [pod("a"), pod("b"), new]
    state = running(
        SPECULATIVE, 3, settings=NEW_WINDOW, pods=pods, is_carrying=True, is_restarting=True, first_pod=note
    )
    state.deployment["status"]["updatedReplicas"] = 1
    return state


def note_of(found):
    return found.plan.notes[SPECULATIVE].first_pod


@pytest.fixture
def serving():
    return running(SPECULATIVE, 3, is_carrying=True)


@pytest.fixture
def soaking(serving):
    return note_of(scene(rolling(note_of(scene(rolling(note_of(scene(serving))))))))


@pytest.mark.parametrize("edit", [NEW_WINDOW, NEW_IMAGE])
def test_an_edit_holds_the_rollout_after_one_pod(serving, edit):
    found = scene(serving, edit)

    assert SPECULATIVE in found.plan.update
    assert note_of(found).holds_rollout
    assert not found.plan.rollout.is_without_canary


def test_the_hold_ends_with_the_soak(soaking):
    assert soaking.canary.phase is CanaryPhase.SOAKING
    assert scene(rolling(soaking)).plan.soak_seconds_left == 60
    assert note_of(scene(rolling(soaking), now=LATER)).canary.phase is CanaryPhase.PASSED


def test_a_pod_that_restarts_or_never_starts_fails_the_edit(serving, soaking):
    crash = {SPECULATIVE: Progress(Phase.FAILED, "EngineFailed", "It ran out of memory.")}
    never_started = note_of(scene(rolling(note_of(scene(serving)), is_ready=False), progress=crash))

    assert note_of(scene(rolling(soaking, restarts=1))).has_failed
    assert (never_started.has_failed, never_started.canary.failure) == (True, "It ran out of memory.")
    assert never_started.previous == serving.build.annotations


def test_a_failed_edit_is_not_tried_again_but_the_next_one_is(serving, soaking):
    failed = note_of(scene(rolling(soaking, restarts=1)))
    back = running(SPECULATIVE, 3, is_carrying=True, first_pod=failed)

    again, other = scene(back), scene(back, {"speculation": {"numSpeculativeTokens": 2}})

    assert (again.plan.update, note_of(again)) == (set(), failed)
    assert not again.plan.notes[SPECULATIVE].is_restarting
    assert (other.plan.update, note_of(other).holds_rollout) == ({SPECULATIVE}, True)
    assert note_of(scene(back, {})) is None


def test_a_failure_does_not_keep_traffic_from_leaving_for_the_next_edit(soaking):
    back = running(SPECULATIVE, 1, is_carrying=True, first_pod=note_of(scene(rolling(soaking, restarts=1))))
    spec = {"replicas": {"serving": 1}, "traffic": {"variant": "Speculative"}}

    plan = Scene(running(BASELINE), back, SPECULATIVE, speculation={"numSpeculativeTokens": 2}, **spec).plan

    assert (plan.notes[SPECULATIVE].is_restarting, plan.notes[SPECULATIVE].first_pod) == (True, None)


def test_undoing_an_edit_needs_no_soak_and_a_second_edit_can_still_go_back_to_what_served(serving, soaking):
    assert note_of(scene(rolling(soaking), {})) is None
    assert note_of(scene(rolling(soaking), NEW_IMAGE)).previous == serving.build.annotations


def test_without_a_soak_or_without_serving_pods_are_replaced_as_ever(serving):
    assert note_of(scene(serving, rollout={"soak": "0s"})) is None
    assert note_of(scene(running(SPECULATIVE, 3), replicas={"baseline": 0, "speculative": 3})) is None


def test_an_edit_that_is_not_verified_reaches_no_pod_and_its_hashes_are_announced(serving):
    waiting = Verification(obstacle=reconciling("Verifying", "It is measured."))

    plan = scene(serving, NEW_IMAGE, traffic=AUTO, verdict=Verdict.FASTER, verification=waiting).plan

    assert (plan.update, plan.replicas[SPECULATIVE]) == (set(), 3)
    assert plan.hashes != serving.hashes


def test_an_edit_that_lost_goes_to_the_baseline_and_leaves_the_speculative_pods_as_they_are(serving):
    lost = Verification(verdict=Verdict.SLOWER)

    found = scene(serving, NEW_IMAGE, traffic=AUTO, verdict=Verdict.FASTER, verification=lost)

    assert (found.plan.update, found.plan.replicas) == ({BASELINE}, {BASELINE: 1, SPECULATIVE: 3})
    assert decide(with_notes(found.situation, found.plan.notes)).reason == "Handover"


def test_an_edit_that_won_goes_to_the_speculative_variant_and_leaves_the_baseline_pods_as_they_are():
    won = Verification(verdict=Verdict.FASTER)
    pods = running(BASELINE, 3, is_carrying=True), running(SPECULATIVE, 0)

    plan = Scene(
        *pods, replicas=REPLICAS, traffic=AUTO, verdict=Verdict.SLOWER, verification=won, **NEW_IMAGE
    ).plan

    assert (plan.update, plan.replicas) == ({SPECULATIVE}, {BASELINE: 3, SPECULATIVE: 1})
