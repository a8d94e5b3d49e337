"""A pass over a SpeculativeBenchmark: show the stored result if it is current, else move a run on."""

from specinference.api import names
from specinference.api.base import Manifest
from specinference.api.benchmark import BenchmarkPhase, BenchmarkStatus, RunRecord
from specinference.api.jobs import JobError
from specinference.api.kinds import Kind
from specinference.api.resources import SpeculativeBenchmark
from specinference.controller.benchmark import attempts
from specinference.controller.benchmark.arms import Arms, find_arms, find_hashes
from specinference.controller.benchmark.attempts import Run
from specinference.controller.benchmark.queueing import is_my_turn
from specinference.controller.common import jobs, retries, verdicts
from specinference.controller.common.context import Context
from specinference.controller.common.result import Health, Result, ready, reconciling
from specinference.controller.common.verdicts import Hashes


async def reconcile(benchmark: SpeculativeBenchmark, context: Context) -> Result[BenchmarkStatus]:
    records = verdicts.records_in(
        await context.children(Kind.CONFIG_MAP, verdicts.result_labels(benchmark.name))
    )
    hashes = find_hashes(benchmark.spec.inference_ref.name, context.view)
    if hashes is None:
        if context.view.get(Kind.INFERENCE, benchmark.spec.inference_ref.name) is None:
            await _tidy(benchmark, records, [], context)  # a run on an earlier pair must not go on
        return _without_pair(benchmark, context)

    if record := verdicts.current_record(benchmark, records, hashes):
        await _tidy(benchmark, records, [], context)
        return _complete(record)

    run = Run(benchmark, hashes, verdicts.next_number(records))
    made = await _tidy(benchmark, records, run.job_names(), context)
    if not made:
        return await _start(run, 1, context)

    attempt, job = max(made.items())
    state = await attempts.follow(job, context)
    if isinstance(state, jobs.Running):
        return _running(run, attempt, state)
    if isinstance(state, JobError):
        return await _after_failure(run, attempt, job, state, context)
    record = verdicts.new_record(benchmark, state.result, records, hashes)
    await context.apply(verdicts.result_config_map(benchmark, record, state.result))
    return _complete(record)


async def _tidy(
    benchmark: SpeculativeBenchmark, records: list[RunRecord], job_names: list[str], context: Context
) -> dict[int, Manifest]:
    """Removes old results, and Jobs of other runs. Returns this run's Jobs by attempt."""
    for record in records[: -verdicts.KEPT_RUNS]:
        if old := context.view.get(Kind.CONFIG_MAP, verdicts.result_name(record)):
            await context.delete(old)
    made = {}
    for job in await context.children(Kind.JOB, names.benchmark_labels(benchmark.name)):
        if job["metadata"]["name"] in job_names:
            made[job_names.index(job["metadata"]["name"]) + 1] = job
        else:
            await context.delete(job)
    return made


async def _start(run: Run, attempt: int, context: Context) -> Result[BenchmarkStatus]:
    arms = find_arms(run.benchmark, context.view)
    if not isinstance(arms, Arms):
        return Result(_status(BenchmarkPhase.WAITING, run.hashes), arms)
    async with jobs.TURN:
        if not is_my_turn(run.benchmark, context.view):
            message = f"Waiting for its turn on the baseline of {run.benchmark.spec.baseline_name}."
            return Result(_status(BenchmarkPhase.WAITING, run.hashes), reconciling("Queued", message))
        await attempts.start(run, run.job_names()[attempt - 1], arms, context)
    return _running(run, attempt, jobs.Running())


async def _after_failure(
    run: Run, attempt: int, job: Manifest, error: JobError, context: Context
) -> Result[BenchmarkStatus]:
    if health := retries.giving_up(error, attempt, names.benchmark_labels(run.benchmark.name)):
        return Result(_status(BenchmarkPhase.FAILED, run.hashes), health)
    if pause := retries.pause_left(job):
        health = reconciling(error.reason, f"{error.message} The run starts again.")
        return Result(_status(BenchmarkPhase.WAITING, run.hashes), health, again_in=pause)
    return await _start(run, attempt + 1, context)


def _without_pair(benchmark: SpeculativeBenchmark, context: Context) -> Result[BenchmarkStatus]:
    arms = find_arms(benchmark, context.view)
    health = arms if isinstance(arms, Health) else reconciling("WaitingForPods", "Waiting for the pair.")
    return Result(_status(BenchmarkPhase.WAITING, None), health)


def _running(run: Run, attempt: int, state: jobs.Running) -> Result[BenchmarkStatus]:
    status = _status(BenchmarkPhase.RUNNING, run.hashes).model_copy(update={"progress": state.progress})
    health = reconciling("Running", f"Measuring, in attempt {attempt} of {retries.MAX_ATTEMPTS}.")
    if state.obstacle:
        health = reconciling(state.obstacle.reason, state.obstacle.message)
    return Result(status, health, again_in=jobs.POLL_SECONDS)


def _complete(record: RunRecord) -> Result[BenchmarkStatus]:
    """Ready whatever the verdict: that speculation does not pay is a result, not ill health."""
    status = BenchmarkStatus(
        phase=BenchmarkPhase.COMPLETE,
        shared_hash=record.shared_hash,
        speculation_hash=record.speculation_hash,
        verdict=record.verdict,
        speedup=record.speedup,
        scenarios=record.scenarios,
        result=verdicts.result_name(record),
        completion_time=record.stored_at,
    )
    return Result(status, ready("Complete", f"{record.verdict}: {record.reason}"))


def _status(phase: BenchmarkPhase, hashes: Hashes | None) -> BenchmarkStatus:
    shared, speculation = hashes or (None, None)
    return BenchmarkStatus(phase=phase, shared_hash=shared, speculation_hash=speculation)
