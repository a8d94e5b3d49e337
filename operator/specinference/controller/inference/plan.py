"""Puts together what a pass will do, from the spec and from what exists. It writes nothing."""

from dataclasses import dataclass, replace

from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.controller.common.revision import Revision
from specinference.controller.common.variants import Observed
from specinference.controller.common.verdicts import Hashes
from specinference.controller.inference import device_loans as relatives
from specinference.controller.inference.preflight import Clearance
from specinference.controller.inference.rollout import Rollout, Standing, plan_rollout
from specinference.controller.routing import decision as traffic
from specinference.controller.routing.decision import Choice
from specinference.controller.runtime.cache import View


@dataclass(frozen=True)
class Plan:
    targets: dict[Variant, Revision]
    """What each variant is to run: the spec once that has passed preflight, and until then what it has."""
    standings: dict[Variant, Standing]
    rollout: Rollout
    hashes: Hashes | None
    borrowed_by: str | None
    bar: Choice | None
    """Why the speculative variant may not serve."""


def make_plan(
    inference: SpeculativeInference,
    observed: dict[Variant, Observed],
    clearance: Clearance,
    front: Variant | None,
    view: View,
) -> Plan:
    """`front` is where the front Service points now."""
    running = {variant: seen.build.revision for variant, seen in observed.items() if seen.build}
    targets = clearance.revisions if clearance.passed else running
    is_paused = traffic.is_paused(inference)
    hashes = _hashes((running if is_paused else targets).get(Variant.SPECULATIVE))
    verdict = relatives.followed_verdict(inference, hashes, view)

    speculative = (revisions.get(Variant.SPECULATIVE) for revisions in (running, targets))
    profiles = [revision.profile for revision in speculative if revision] or [inference.spec.profile]
    profiles += observed[Variant.SPECULATIVE].profiles
    unhindered = traffic.wish_of(inference, verdict, traffic.bar_on_speculative(inference, profiles))
    is_idle = Variant.SPECULATIVE not in (front, unhindered.variant)
    borrowed_by = relatives.borrower(inference.name, observed[Variant.SPECULATIVE].deployment, is_idle, view)
    bar = traffic.bar_on_speculative(inference, profiles, borrowed_by)

    standings = {
        variant: _standing(inference.spec.replicas.of(variant), observed[variant], targets.get(variant))
        for variant in Variant
    }
    if bar:
        barred = standings[Variant.SPECULATIVE]
        replicas = 0 if borrowed_by else barred.replicas
        standings[Variant.SPECULATIVE] = replace(barred, may_serve=False, replicas=replicas)
    wish = traffic.wish_of(inference, verdict, bar)
    if is_paused:
        standings = {variant: _frozen(standings[variant], observed[variant]) for variant in Variant}
    rollout = _paused(inference, wish, front) if is_paused else plan_rollout(standings, wish, front)
    return Plan(targets, standings, rollout, hashes, borrowed_by, bar)


def first_front(inference: SpeculativeInference) -> Variant:
    """Where the front Service points before any pod or verdict exists."""
    bar = traffic.bar_on_speculative(inference, [inference.spec.profile])
    standings = {
        variant: Standing(inference.spec.replicas.of(variant), may_serve=not bar or variant is bar.variant)
        for variant in Variant
    }
    return plan_rollout(standings, traffic.wish_of(inference, None, bar), None).front.variant


def _hashes(speculative: Revision | None) -> Hashes | None:
    if speculative is None or speculative.speculation_hash is None:
        return None
    return Hashes(speculative.shared_hash, speculative.speculation_hash)


def _standing(replicas: int, observed: Observed, target: Revision | None) -> Standing:
    standing = Standing(replicas, is_ready=observed.ready_pods > 0, is_proven=observed.is_proven)
    running = observed.build and observed.build.revision
    if target is None or (running and running.runs_like(target)):
        return standing
    shared = observed.deployment is not None and (not running or running.pod_hash != target.pod_hash)
    return replace(standing, is_outdated=True, shared_part_is_outdated=shared)


def _frozen(standing: Standing, observed: Observed) -> Standing:
    """With the replicas that it has, since a pause applies none."""
    replicas = observed.deployment["spec"]["replicas"] if observed.deployment else 0
    return replace(
        standing, replicas=replicas, is_outdated=standing.is_outdated or replicas != standing.replicas
    )


def _paused(inference: SpeculativeInference, wish: Choice, front: Variant | None) -> Rollout:
    """Only the override, the other tool for an incident, still moves traffic."""
    if front is not None and traffic.override_of(inference) is None:
        wish = Choice(front, "Paused", "the resource is paused")
    return Rollout(wish, update=frozenset(), waiting=None)
