"""The rollout's promises, over every way that two variants can stand."""

import itertools

from specinference.api.profiles import Variant
from specinference.controller.inference.rollout import Standing, plan_rollout
from specinference.controller.routing.decision import Choice

BASELINE, SPECULATIVE = Variant


def standings(may_serve):
    readiness = ((False, False), (True, False), (True, True))
    age = ((False, False), (True, False), (True, True))
    return [
        Standing(replicas, *ready, *old, may_serve)
        for replicas in (0, 1, 2)
        for ready in readiness
        for old in age
    ]


def every_case():
    for pair in itertools.product(standings(True), standings(True) + standings(False)):
        both = dict(zip(Variant, pair, strict=True))
        for wanted, current in itertools.product(Variant, (None, *Variant)):
            if both[wanted].may_serve:
                yield both, wanted, current, plan_rollout(both, Choice(wanted, "Requested", ""), current)


def can_carry(standing):
    return standing.may_serve and standing.replicas > 0 and standing.is_proven


def test_a_variant_that_may_not_serve_never_does():
    assert all(both[rollout.front.variant].may_serve for both, _, _, rollout in every_case())


def test_traffic_is_never_left_on_a_variant_that_restarts_or_is_down_if_its_twin_could_carry_it():
    for both, _, _, rollout in every_case():
        front = rollout.front.variant
        if can_carry(both[front.twin]) and front.twin not in rollout.update:
            assert both[front].is_ready
            assert both[front].replicas > 0
            assert front not in rollout.update


def test_the_wanted_variant_serves_whenever_it_can():
    for both, wanted, _, rollout in every_case():
        if can_carry(both[wanted]) and wanted not in rollout.update:
            assert rollout.front.variant is wanted


def test_a_change_to_both_never_restarts_both_while_one_serves():
    for both, _, _, rollout in every_case():
        touches_both = all(
            standing.shared_part_is_outdated and standing.replicas for standing in both.values()
        )
        if touches_both:
            is_serving = any(standing.may_serve and standing.is_ready for standing in both.values())
            assert len(rollout.update) == (1 if is_serving else 2)


def test_a_change_that_its_canary_has_not_proven_goes_no_further_whoever_serves():
    for both, _, _, rollout in every_case():
        for canary, standing in both.items():
            is_unproven = standing.replicas and not standing.is_outdated and not standing.is_proven
            if is_unproven and both[canary.twin].shared_part_is_outdated:
                assert canary.twin not in rollout.update


def test_a_twin_without_replicas_holds_nothing_up():
    for both, _, _, rollout in every_case():
        assert rollout.waiting is None or both[rollout.waiting.twin].replicas > 0
