"""Decides which variants get the new spec now, and where the front Service points meanwhile. Pure."""

from dataclasses import dataclass

from specinference.api.profiles import Variant
from specinference.controller.routing.decision import Choice


@dataclass(frozen=True)
class Standing:
    """Where one variant stands."""

    replicas: int
    is_ready: bool = False
    """It has a ready pod, perhaps of an earlier template."""
    is_proven: bool = False
    """It has a ready pod, and none of an earlier template."""
    is_outdated: bool = False
    shared_part_is_outdated: bool = False
    may_serve: bool = True


@dataclass(frozen=True)
class Rollout:
    front: Choice
    update: frozenset[Variant]
    waiting: Variant | None
    """Stays on its old template until its twin has proven the new one."""


def plan_rollout(standings: dict[Variant, Standing], wish: Choice, current: Variant | None) -> Rollout:
    """`current` is where the front Service points now."""
    serving = _best(standings, wish.variant, current, restarting=frozenset())
    waiting = next((variant for variant in Variant if _waits_for_canary(variant, serving, standings)), None)
    update = frozenset(variant for variant in Variant if standings[variant].is_outdated) - {waiting}
    front = _best(standings, wish.variant, current, restarting=update)
    if front is wish.variant:
        return Rollout(wish, update, waiting)
    return Rollout(_stand_in(front, standings[wish.variant], wish.variant in update), update, waiting)


def _waits_for_canary(variant: Variant, serving: Variant, standings: dict[Variant, Standing]) -> bool:
    twin = standings[variant.twin]
    if not standings[variant].shared_part_is_outdated or twin.replicas == 0:
        return False
    if not twin.is_outdated:  # the twin is the canary, whichever of the two serves by now
        return not twin.is_proven
    if twin.shared_part_is_outdated and variant is not serving:
        return False
    return standings[serving].is_ready  # with nothing to protect, a fix goes to both at once


def _best(
    standings: dict[Variant, Standing],
    wanted: Variant,
    current: Variant | None,
    restarting: frozenset[Variant],
) -> Variant:
    def merit(variant: Variant) -> tuple[bool, ...]:
        standing = standings[variant]
        is_up = standing.is_ready and standing.replicas > 0
        # Just after a restart began, the old pod still looks ready. Traffic may stay there, but not go there.
        is_trusted = is_up and (variant is current or standing.is_proven)
        return (
            standing.may_serve,
            is_trusted and variant not in restarting,
            is_trusted,
            is_up,
            standing.replicas > 0,
            variant is wanted,
        )

    return max(Variant, key=merit)


def _stand_in(front: Variant, wanted: Standing, is_restarting: bool) -> Choice:
    if wanted.replicas == 0:
        return Choice(front, "ScaledToZero", f"the {front.twin} variant has no replicas")
    if is_restarting or wanted.is_ready:
        return Choice(front, "Restart", f"the {front.twin} variant restarts with new settings")
    return Choice(front, "Failover", f"the {front.twin} variant has no ready pod", is_warning=True)
