"""A benchmark runs again when its schedule is due, or when its rerun annotation gets a new value. Pure."""

from datetime import datetime

from specinference.api.benchmark import RunRecord
from specinference.api.names import RERUN_ANNOTATION
from specinference.api.resources import SpeculativeBenchmark
from specinference.api.schedule import next_time


def rerun_of(benchmark: SpeculativeBenchmark) -> str | None:
    return benchmark.metadata.annotations.get(RERUN_ANNOTATION) or None


def is_requested(benchmark: SpeculativeBenchmark, last: RunRecord | None) -> bool:
    """Tells whether the annotation asks for a run after that one. Taking it away asks for none."""
    return rerun_of(benchmark) not in (None, last.rerun if last else None)


def next_run(benchmark: SpeculativeBenchmark, last_start: str) -> datetime | None:
    """Returns when the schedule is due. It counts from the last start, so times that were missed make one."""
    schedule = benchmark.spec.schedule
    return next_time(schedule, datetime.fromisoformat(last_start)) if schedule else None


def is_due(benchmark: SpeculativeBenchmark, last_start: str, now: datetime) -> bool:
    due = next_run(benchmark, last_start)
    return due is not None and due <= now
