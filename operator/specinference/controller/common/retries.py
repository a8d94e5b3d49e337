"""When a Job that has failed runs again. Failed attempts stay, so the Jobs themselves keep the count."""

from specinference.api import names
from specinference.api.base import Manifest
from specinference.api.jobs import JobError
from specinference.controller.common.jobs import ended_at
from specinference.controller.common.result import Health, stalled
from specinference.controller.runtime.clock import seconds_since

MAX_ATTEMPTS = 3
_PAUSE_SECONDS = 10


def attempt_names(owner: str, stem: str) -> list[str]:
    """A Job cannot be changed, so `stem` must say what it is made for."""
    return [names.child_name(owner, f"{stem}-{attempt + 1}") for attempt in range(MAX_ATTEMPTS)]


def giving_up(error: JobError, attempt: int, job_labels: dict[str, str]) -> Health | None:
    """None if another attempt is to come."""
    if error.curable and attempt < MAX_ATTEMPTS:
        return None
    count = f" That was attempt {attempt} of {MAX_ATTEMPTS}." if error.curable else ""
    selector = ",".join(f"{label}={value}" for label, value in job_labels.items())
    remedy = f"To run again, edit the spec or `kubectl delete jobs -l {selector}`."
    return stalled(error.reason, f"{error.message}{count} {remedy}")


def pause_left(job: Manifest) -> float:
    """The seconds until the next attempt is due."""
    ended = ended_at(job)
    return max(_PAUSE_SECONDS - seconds_since(ended), 0) if ended else 0
