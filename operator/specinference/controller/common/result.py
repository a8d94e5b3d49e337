"""How a pass ended, and the conditions that say so."""

from dataclasses import dataclass, field
from typing import Generic, Literal

from specinference.api.resources import StatusT
from specinference.api.status import READY, RECONCILING, STALLED, Condition

_MAX_MESSAGE_LENGTH = 2000


@dataclass(frozen=True)
class Health:
    state: Literal["Ready", "Reconciling", "Stalled", "Suspended"]
    """Stalled is for what no retry can cure. Suspended is not ready, and on purpose."""
    reason: str
    message: str


def ready(reason: str, message: str) -> Health:
    return Health("Ready", reason, message)


def reconciling(reason: str, message: str) -> Health:
    return Health("Reconciling", reason, message)


def stalled(reason: str, message: str) -> Health:
    return Health("Stalled", reason, message)


def condition(type: str, holds: bool | None, reason: str, message: str) -> Condition:
    if len(message) > _MAX_MESSAGE_LENGTH:
        message = f"{message[:_MAX_MESSAGE_LENGTH]}..."
    status: Literal["True", "False", "Unknown"] = "Unknown" if holds is None else "True" if holds else "False"
    return Condition(type=type, status=status, reason=reason, message=message)


@dataclass(frozen=True)
class Result(Generic[StatusT]):
    status: StatusT
    """Its conditions and observedGeneration are filled in from the rest."""
    health: Health
    conditions: list[Condition] = field(default_factory=list)
    """Beyond Ready, Reconciling and Stalled."""
    again_in: float | None = None
    """Seconds, for what no watch will report. A change to anything that the pass read starts one anyway."""

    def final_status(self, before: StatusT, generation: int, now: str) -> StatusT:
        health = self.health
        conditions = [condition(READY, health.state == READY, health.reason, health.message)]
        if health.state in (RECONCILING, STALLED):
            conditions.append(condition(health.state, True, health.reason, health.message))
        dated = [
            _dated(new, before.condition(new.type), generation, now) for new in conditions + self.conditions
        ]
        return self.status.model_copy(update={"observed_generation": generation, "conditions": dated})


def interrupted(before: StatusT, health: Health, again_in: float | None = None) -> Result[StatusT]:
    """For a pass that could not finish: all else in the status stays as it was."""
    others = [old for old in before.conditions if old.type not in (READY, RECONCILING, STALLED)]
    return Result(before, health, others, again_in)


def _dated(new: Condition, old: Condition | None, generation: int, now: str) -> Condition:
    since = old.last_transition_time if old and old.status == new.status else now
    return new.model_copy(update={"last_transition_time": since, "observed_generation": generation})
