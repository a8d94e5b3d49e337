"""From one scenario's evidence to its verdict, and the rule that says when there is enough of it."""

from dataclasses import dataclass
from typing import Self

from specinference.api.profiles import Method, Variant
from specinference.api.results import MAX_ERROR_RATE
from specinference.api.workloads import Verdict
from specinference.bench.judge.checks import find_fault, too_many_errors
from specinference.bench.judge.evidence import Ending, Evidence
from specinference.bench.judge.statistics import MIN_UNITS, Interval, paired_interval, t_interval


@dataclass(frozen=True)
class Gains:
    itl: Interval | None = None
    ttft: Interval | None = None
    e2e: Interval | None = None
    throughput: Interval | None = None
    length: Interval | None = None

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        alpha = evidence.schedule.alpha
        return cls(
            itl=paired_interval(evidence.differences(lambda reply: reply.itl), alpha),
            ttft=paired_interval(evidence.differences(lambda reply: reply.ttft), alpha),
            e2e=paired_interval(evidence.differences(lambda reply: reply.e2e), alpha),
            throughput=t_interval(evidence.throughput_differences(), alpha),
            length=paired_interval(evidence.differences(lambda reply: reply.tokens), alpha),
        )


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    gains: Gains = Gains()
    finished: bool = True


def is_settled(evidence: Evidence, margin: float, method: Method | None) -> bool:
    """The stopping rule, asked after each block. Only at a planned look may the figures end a scenario."""
    schedule, blocks = evidence.schedule, len(evidence.blocks)
    beyond_saving = any(evidence.errors(arm) > MAX_ERROR_RATE * schedule.requests for arm in Variant)
    if beyond_saving or blocks >= schedule.looks[-1]:
        return True
    if blocks not in schedule.looks or too_many_errors(evidence):  # one early failure may yet prove rare
        return False
    faulty = find_fault(evidence, method) is not None
    return faulty or weigh(Gains.of(evidence), margin).verdict is not Verdict.INCONCLUSIVE


def judge(evidence: Evidence, margin: float, method: Method | None) -> Judgement:
    if fault := find_fault(evidence, method):
        return Judgement(Verdict.INVALID, fault)
    gains, blocks = Gains.of(evidence), len(evidence.blocks)
    judgement = weigh(gains, margin)
    ending = evidence.ending or Ending.INTERRUPTED
    if ending is Ending.SETTLED:
        return judgement
    # The look that was still to come is taken now. A person who stops the run might be choosing the moment.
    may_look = ending is not Ending.INTERRUPTED and blocks >= MIN_UNITS
    if may_look and judgement.verdict is not Verdict.INCONCLUSIVE:
        return judgement
    reason = f"{ending.value} after {blocks} of {evidence.schedule.looks[-1]} blocks"
    if evidence.discarded:
        reason += (
            f", with {evidence.discarded} discarded for foreign traffic: run it when the engines are idle"
        )
    elif ending is Ending.OUT_OF_TIME:
        reason += ": allow more time, or ask for shorter replies or fewer scenarios"
    return Judgement(Verdict.INCONCLUSIVE, reason, gains, finished=False)


def weigh(gains: Gains, margin: float) -> Judgement:
    """Turns a scenario's gains into a verdict with its reason.

    Inter-token latency decides. A win must not be paid for in end-to-end latency or in throughput.
    """
    if gains.itl is None or gains.itl.units < MIN_UNITS:
        reason = "too few replies came in more than one piece to be timed: use prompts with longer replies"
        return Judgement(Verdict.INCONCLUSIVE, reason, gains)
    verdict, speed = gains.itl.verdict(margin), f"tokens come at {gains.itl.ratio} the baseline's speed"
    if verdict is Verdict.FASTER:
        return _guarded(gains, margin, speed)
    if verdict is Verdict.NO_DIFFERENCE:
        speed += ", which is within the margin"
    if verdict is Verdict.INCONCLUSIVE:
        needed = gains.itl.units_to_settle(margin)
        speed += ", too close to the margin to call"
        speed += f": about {needed:,} prompts in all would settle it" if needed else ""
    return Judgement(verdict, speed, gains)


def _guarded(gains: Gains, margin: float, speed: str) -> Judgement:
    guards = {"end-to-end latency": gains.e2e, "throughput": gains.throughput}
    doubts = {name: guard for name, guard in guards.items() if guard and guard.low < -margin}
    if not doubts:
        return Judgement(Verdict.FASTER, speed, gains)
    name, guard = min(doubts.items(), key=lambda doubt: doubt[1].high)
    # Longer replies take longer, and that is no fault of the engine's.
    same_work = gains.length is not None and abs(gains.length.mean) <= margin
    if guard.high < -margin and same_work:
        return Judgement(Verdict.SLOWER, f"{speed}, but {name} is worse, at {guard.ratio}", gains)
    return Judgement(Verdict.INCONCLUSIVE, f"{speed}, but {name} may be worse, at {guard.ratio}", gains)
