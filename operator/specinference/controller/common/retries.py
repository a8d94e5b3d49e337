"""This module says when a failed Job runs again. Failed attempts stay, so the Jobs keep the count."""

from specinference.api import names
from specinference.api.base import Manifest
from specinference.api.jobs import JobError
from specinference.api.kinds import Kind
from specinference.controller.common.context import Context
from specinference.controller.common.jobs import ended_at
from specinference.controller.common.result import Health, stalled
from specinference.controller.runtime.clock import seconds_since

MAX_ATTEMPTS = 3
_PAUSE_SECONDS = 10


def attempt_names(owner: str, stem: str) -> list[str]:
    """Names the Job of each attempt. A Job cannot be changed, so `stem` must say what it is made for."""
    return [names.child_name(owner, f"{stem}-{attempt + 1}") for attempt in range(MAX_ATTEMPTS)]


async def attempts_made(job_names: list[str], context: Context) -> dict[int, Manifest]:
    """Returns the Jobs that exist, by the number of their attempt."""
    jobs = [await context.children.adopt(Kind.JOB, name) for name in job_names]
    return {attempt: job for attempt, job in enumerate(jobs, 1) if job}


def is_last(error: JobError, attempt: int) -> bool:
    return not error.curable or attempt >= MAX_ATTEMPTS


def given_up(error: JobError, attempt: int, job_labels: dict[str, str]) -> Health:
    count = f" That was attempt {attempt} of {MAX_ATTEMPTS}." if error.curable else ""
    selector = ",".join(f"{label}={value}" for label, value in job_labels.items())
    remedy = f"To run again, edit the spec or `kubectl delete jobs -l {selector}`."
    return stalled(error.reason, f"{error.message}{count} {remedy}")


def pause_left(job: Manifest) -> float:
    """Returns the seconds until the next attempt is due."""
    ended = ended_at(job)
    return max(_PAUSE_SECONDS - seconds_since(ended), 0) if ended else 0
