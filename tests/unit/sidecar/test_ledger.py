import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.sidecar.ledger import Ledger
from specinference.telemetry.samples import Activity, EngineSample
from specinference.telemetry.scrape import parse
from tests.unit.telemetry.expositions import capture


def sample(steps, *, finished=0, finished_steps=0, running=0):
    """Of an engine whose steps take 50 ms and yield three tokens."""
    activity = Activity(
        finished_requests=finished,
        output_tokens=finished + 3 * finished_steps,
        decode_seconds=0.05 * finished_steps,
        decode_steps=steps,
        step_seconds=0.05 * steps,
    )
    return EngineSample(activity, running=running)


def totals(*samples):
    ledger = Ledger()
    for each in samples:
        ledger.add(each)
    return ledger.totals


def test_a_real_scrape_is_booked_exactly():
    booked = totals(parse(capture("speculative")))
    assert (booked.decode_tokens, booked.decode_steps) == (289, 94)


def test_the_steps_of_a_running_request_wait_for_its_tokens():
    running = sample(40, running=1)
    assert totals(running).decode_steps == 0
    assert totals(running, sample(100, finished=1, finished_steps=100)).decode_steps == 100


def test_a_request_that_ends_among_others_takes_only_its_own_steps():
    assert totals(sample(400, finished=1, finished_steps=100, running=3)).tokens_per_step == 3


def test_the_steps_of_a_cancelled_request_are_forgotten():
    # Few enough that the next request would otherwise take them along.
    assert totals(sample(1), sample(1), sample(101, finished=1, finished_steps=100)).decode_steps == 100


def test_totals_carry_on_across_a_restart():
    booked = totals(sample(100, finished=2, finished_steps=100), sample(10, finished=1, finished_steps=10))
    assert (booked.finished_requests, booked.decode_tokens, booked.decode_steps) == (3, 330, 110)


@given(st.lists(st.tuples(st.integers(1, 200), st.integers(0, 200)), min_size=1, max_size=20))
def test_tokens_per_step_is_right_whenever_it_is_read(requests):
    ledger, finished_steps, steps = Ledger(), 0, 0
    for finished, (length, ahead) in enumerate(requests, start=1):
        finished_steps += length
        steps = max(steps, finished_steps + ahead)
        ledger.add(sample(steps, finished=finished, finished_steps=finished_steps, running=1))
        assert ledger.totals.tokens_per_step == pytest.approx(3, rel=0.025)


counts = st.integers(0, 1000)
activities = st.builds(
    Activity,
    **dict.fromkeys(
        ("finished_requests", "output_tokens", "decode_seconds", "decode_steps", "step_seconds"), counts
    ),
)


@given(st.lists(st.builds(EngineSample, activities, running=st.integers(0, 1))))
def test_no_total_ever_falls(samples):
    ledger = Ledger()
    for each in samples:
        before = ledger.totals
        ledger.add(each)
        assert not (ledger.totals - before).has_negative_count()
        assert ledger.totals.decode_tokens >= before.decode_tokens
