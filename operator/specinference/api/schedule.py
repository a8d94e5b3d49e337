"""A schedule is a cron expression in UTC, as a CronJob has."""

from datetime import UTC, datetime
from typing import Annotated

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from specinference.api.base import Rule, cel

_MACROS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_FIELDS = 5
_FORM = f"must be five cron fields in UTC, as in 0 3 * * 0, or one of {', '.join(_MACROS)}"


def next_time(schedule: str, after: datetime) -> datetime | None:
    """Returns the first time that is due after that one, or None if there is none within fifty years."""
    return next(CronSim(_MACROS.get(schedule.strip(), schedule), after), None)


def _check(schedule: str) -> str:
    if schedule.strip() not in _MACROS and len(schedule.split()) != _FIELDS:
        raise ValueError(_FORM)
    try:
        first = next_time(schedule, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f"has a {str(error).lower()}: it {_FORM}") from None
    if first is None:
        raise ValueError("is never due: name a day that exists")
    return schedule


Schedule = Annotated[
    str,
    Field(max_length=200),
    AfterValidator(_check),
    cel(Rule(rf"self.matches(r'^\s*({'|'.join(_MACROS)}|(\S+\s+){{{_FIELDS - 1}}}\S+)\s*$')", _FORM)),
]
