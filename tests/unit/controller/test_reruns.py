"""A schedule runs once for each due time, and the rerun annotation once for each value."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from specinference.api.resources import SpeculativeBenchmark
from specinference.controller.benchmark.records import current_record, expired, new_record
from specinference.controller.benchmark.reruns import is_due
from specinference.controller.common.revision import Hashes
from specinference.controller.common.verdicts import record_in_force
from specinference.controller.runtime.clock import timestamp
from tests.harness import specs
from tests.unit.controller.test_records import result

MONDAY = datetime.fromisoformat("2026-01-05T00:00:30Z")
HASHES = Hashes("shared", "speculation")


def benchmark(rerun=None, **spec):
    annotations = {"specinference.io/rerun": rerun} if rerun else {}
    return SpeculativeBenchmark.parse(
        specs.merged(specs.benchmark(**spec), {"metadata": {"annotations": annotations}})
    )


def starts(schedule, looks):
    """Returns when a run starts, if the operator looks at these minutes after one that started on Monday."""
    scheduled, started = benchmark(schedule=schedule), [MONDAY]
    for now in (MONDAY + timedelta(minutes=minutes) for minutes in looks):
        started += [now] if is_due(scheduled, timestamp(started[-1]), now) else []
    return [moment.strftime("%a %H:%M") for moment in started[1:]]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("0 3 * * 0", ["Sun 03:00"]),
        ("30 12 * * tue,FRI", ["Tue 12:30", "Fri 12:30"]),
        (" @weekly ", ["Sun 00:00"]),
    ],
)
def test_each_due_time_starts_one_run(schedule, expected):
    assert starts(schedule, range(0, 7 * 1440, 10)) == expected


@given(st.sets(st.integers(1, 3000), max_size=40))
def test_however_long_the_operator_is_away_the_times_that_it_missed_make_one_run(looks):
    assert len(starts("@hourly", sorted(looks))) == len({minutes // 60 for minutes in looks} - {0})


def test_a_new_value_of_the_annotation_starts_a_run_and_nothing_else_about_it_does():
    records = [new_record(benchmark("1"), result("Faster"), [], HASHES)]

    assert [bool(current_record(benchmark(each), records, HASHES)) for each in ("1", None, "2")] == [
        True,
        True,
        False,
    ]
    assert new_record(benchmark("2"), result("Faster"), records, HASHES).was_requested
    assert not new_record(benchmark("1"), result("Faster"), records, HASHES).was_requested


def test_a_schedule_and_the_word_shared_ask_for_no_new_run_but_dedicated_pods_do():
    records = [new_record(benchmark(), result("Faster"), [], HASHES)]

    assert current_record(benchmark(schedule="0 0 29 2 *", pods="Shared"), records, HASHES)
    assert not current_record(benchmark(pods="Dedicated"), records, HASHES)


@settings(max_examples=10, deadline=None)
@given(st.randoms(use_true_random=False))
def test_a_hundred_runs_leave_six_results_at_most_and_those_in_force_among_them(chance):
    """Half of them verify edits, which are measured while the pods run the first hashes."""
    records, in_force = [], {}
    for _ in range(100):
        hashes = chance.choice([HASHES, Hashes("shared", str(chance.randint(1, 3)))])
        verdict = chance.choice(["Faster", "Slower", *["Inconclusive"] * 8])
        records.append(new_record(benchmark(), result(verdict), records, hashes))
        in_force |= {hashes: records[-1]} if records[-1].conclusive else {}
        gone = expired(records, hashes, HASHES)
        records = [each for each in records if each not in gone]

        assert len(records) <= 6
        assert record_in_force(records, HASHES) == in_force.get(HASHES)


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [("61 * * * *", "bad minute"), ("0 3 * * funday", "bad day-of-week"), ("0 0 30 2 *", "bad day-of-month")],
)
def test_a_schedule_that_the_api_server_cannot_check_is_refused_with_its_field(schedule, cause):
    with pytest.raises(ValidationError, match=cause):
        benchmark(schedule=schedule)
