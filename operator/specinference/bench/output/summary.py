"""Sums up an experiment, finished or not, as a result."""

from collections.abc import Iterator
from datetime import UTC, datetime
from statistics import quantiles

from specinference.api.profiles import Variant
from specinference.api.results import BenchmarkResult, Scenario, Settings, Subject, WorkloadSummary
from specinference.api.workloads import Verdict
from specinference.bench.experiment import Experiment
from specinference.bench.judge.overall import Judged, Overall
from specinference.bench.judge.statistics import ALPHA, MIN_UNITS
from specinference.bench.judge.verdicts import judge
from specinference.bench.load.context import Fitted
from specinference.bench.output.figures import ratio, scenario_figures
from specinference.bench.plan import LoadedWorkload

_TOLERABLE_LAG_SECONDS = 0.02
_TELLING_LAG_PROBES = 20
_MAX_WARNING_LENGTH = 400


def summarise(experiment: Experiment, artifacts: str | None = None) -> BenchmarkResult:
    plan = experiment.plan
    workloads = {workload.name: workload for workload in plan.workloads}
    judged, scenarios = [], []
    for evidence in experiment.evidence:
        workload, judgement = workloads[evidence.workload], judge(evidence, plan.margin, plan.method)
        judged.append(Judged(workload.name, evidence.concurrency, workload.weight, judgement))
        scenarios.append(scenario_figures(evidence, judgement, plan, greedy=workload.temperature == 0))
    overall = Overall(judged, plan.margin)
    summaries = [_workload(each, experiment.fitted.get(each.name), overall) for each in plan.workloads]
    warnings = (
        *plan.warnings,
        *_server_warnings(experiment),
        *_workload_warnings(experiment),
        *_scenario_warnings(scenarios),
    )
    return BenchmarkResult(
        verdict=overall.judgement.verdict,
        reason=experiment.problem or overall.judgement.reason,
        advice=overall.advice(plan.inference),
        speedup=ratio(overall.judgement.gains.itl),
        scenarios=scenarios,
        workloads=summaries,
        subject=_subject(experiment),
        settings=_settings(experiment),
        started_at=experiment.started_at.replace(microsecond=0),
        duration_seconds=round((datetime.now(UTC) - experiment.started_at).total_seconds(), 1),
        interrupted=any(evidence.ending is None for evidence in experiment.evidence),
        warnings=[warning[:_MAX_WARNING_LENGTH] for warning in warnings],
        artifacts=artifacts,
    )


def _workload(workload: LoadedWorkload, fitted: Fitted | None, overall: Overall) -> WorkloadSummary:
    return WorkloadSummary(
        name=workload.name,
        source=workload.source,
        digest=workload.sample.digest,
        prompts=len(workload.sample.prompts),
        clamped=fitted.clamped if fitted else 0,
        dropped=fitted.dropped if fitted else 0,
        weight=workload.weight,
        max_tokens=workload.max_tokens,
        temperature=workload.temperature,
        send_to=overall.send_to(workload.name),
    )


def _subject(experiment: Experiment) -> Subject:
    plan, baseline = experiment.plan, experiment.arms.get(Variant.BASELINE)
    return Subject(
        model=baseline.server.model if baseline else plan.model or "unknown",
        baseline_url=plan.urls[Variant.BASELINE],
        speculative_url=plan.urls[Variant.SPECULATIVE],
        namespace=plan.namespace,
        inference=plan.inference,
        profile=plan.profile,
        method=plan.method,
        num_speculative_tokens=plan.window,
    )


def _settings(experiment: Experiment) -> Settings:
    plan, arms = experiment.plan, list(experiment.arms.values())
    return Settings(
        confidence=1 - ALPHA,
        margin_percent=plan.margin_percent,
        seed=plan.seed,
        max_seconds=plan.max_seconds,
        hourly_price=plan.hourly_price,
        max_model_len=experiment.max_model_len,
        prompt_subset=plan.prompt_subset,
        cache_salt=bool(arms) and all(arm.server.takes_cache_salt for arm in arms),
        token_counts=arms[0].token_counts if arms else "usage",
        watched_for_foreign_traffic=bool(arms) and not any(arm.watch.blind for arm in arms),
    )


def _server_warnings(experiment: Experiment) -> Iterator[str]:
    arms = experiment.arms
    for variant, arm in arms.items():
        if arm.watch.blind:
            yield f"Foreign traffic on the {variant} server could have gone unseen: {arm.watch.blind}."
    if len({arm.server.model for arm in arms.values()}) > 1:
        yield "The servers name their models differently. The verdict assumes that the weights are the same."
    if arms and (counts := arms[Variant.BASELINE].token_counts) != "usage":
        yield f"A server reports no usage, so tokens were estimated from the {counts} on both."
    if len(experiment.lags) >= _TELLING_LAG_PROBES:
        lag = quantiles(experiment.lags, n=10)[-1]
        if lag > _TOLERABLE_LAG_SECONDS:
            yield f"The client often ran {lag * 1000:.0f} ms late, which skews the latencies: give it CPU."


def _workload_warnings(experiment: Experiment) -> Iterator[str]:
    for workload in experiment.plan.workloads:
        yield from (f"{workload.name}: {note}" for note in workload.sample.notes)
        if (fitted := experiment.fitted.get(workload.name)) is None:
            continue
        if fitted.clamped or fitted.dropped:
            yield (
                f"{workload.name}: to fit the context of {experiment.max_model_len} tokens, "
                f"{fitted.clamped} of its prompts got a shorter reply and {fitted.dropped} were dropped."
            )
        if 0 < len(fitted.requests) < MIN_UNITS:
            yield f"{workload.name}: with fewer than {MIN_UNITS} prompts, its verdict holds for those alone."


def _scenario_warnings(scenarios: list[Scenario]) -> Iterator[str]:
    judged = [each for each in scenarios if each.blocks and each.verdict is not Verdict.INVALID]
    if any(each.speculation_ran is None for each in judged):
        yield "Neither the speculative server's counters nor its chunks confirm that speculation ran."
    if discarded := sum(each.discarded_blocks for each in scenarios):
        yield f"Blocks discarded because an engine also served someone else: {discarded}."
    if failed := sum(each.baseline.errors + each.speculative.errors for each in judged):
        yield f"Requests that failed, too few to void their scenario: {failed}."
    if loops := sum(each.baseline.loops + each.speculative.loops for each in judged):
        yield f"Pairs left out of the speed-ups because one reply fell into a token loop: {loops}."
