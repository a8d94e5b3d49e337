"""An attempt is one Job of a run. Each stays until the run is stored."""

from dataclasses import dataclass

from specinference.api import names
from specinference.api.base import Manifest, digest, seconds
from specinference.api.jobs import BenchmarkPlan, JobError, as_sentence
from specinference.api.kinds import Kind
from specinference.api.reasons import Reason
from specinference.api.resources import SpeculativeBenchmark
from specinference.api.results import BenchmarkResult
from specinference.api.workloads import MAX_CONCURRENCY, Verdict
from specinference.controller.benchmark.arms import Arms, life_of
from specinference.controller.common import jobs, pods, retries
from specinference.controller.common.context import Context
from specinference.controller.common.pairs import url_of
from specinference.controller.common.revision import Hashes
from specinference.engines.checks import small_batch_warning
from specinference.engines.corrections import pending
from specinference.manifests.jobs import benchmark_job
from specinference.manifests.parts import annotated
from specinference.manifests.placement import node_share
from specinference.manifests.revisions import stable_digest

JOB_NAME = r"run-\d+-[0-9a-f]{6}-\d"
_MEASURED_PODS_ANNOTATION = f"{names.GROUP}/measured-pods"
_VOIDED = JobError(
    reason=Reason.POD_RESTARTED, message="An engine restarted while it was measured.", curable=True
)


@dataclass(frozen=True)
class Run:
    benchmark: SpeculativeBenchmark
    hashes: Hashes
    number: int

    def job_names(self) -> list[str]:
        inputs = digest([stable_digest(self.benchmark.spec), self.hashes, self.benchmark.metadata.uid], 6)
        return retries.attempt_names(self.benchmark.name, f"run-{self.number}-{inputs}")


async def start(run: Run, job_name: str, arms: Arms, context: Context) -> None:
    job = benchmark_job(
        job_name, run.benchmark, arms.inference.spec, _plan(run, job_name, arms), context.settings.image
    )
    measured = ",".join(
        f"{pod['metadata']['name']}={life_of(pod)}" for pod in (arms.baseline, arms.speculative)
    )
    await context.children.apply(annotated(job, {_MEASURED_PODS_ANNOTATION: measured}))


async def follow(job: Manifest, context: Context) -> jobs.Running | jobs.Finished[BenchmarkResult] | JobError:
    """Follows the Job. An attempt during which an engine restarted is void, whatever it found."""
    if job["spec"].get("suspend"):
        return _VOIDED
    measured = _measured_pods(job, context)
    disturbed = [pod for pod, life in measured if _is_disturbed(pod, life)]
    if (ended_at := jobs.ended_at(job)) is None and disturbed:
        await context.children.merge(
            job, {"spec": {"suspend": True}}
        )  # ends its pod, and keeps it as a record
        return _VOIDED
    state = await jobs.follow(job, BenchmarkResult, context)
    if not (isinstance(state, jobs.Finished) and ended_at and disturbed):
        return state
    # We may come late. A pod that has gone does not tell when, but a run that lost an engine is Invalid.
    is_void = state.result.verdict is Verdict.INVALID or any(
        pod and _crashed_by(pod, ended_at) for pod in disturbed
    )
    return _VOIDED if is_void else state


def _measured_pods(job: Manifest, context: Context) -> list[tuple[Manifest | None, str]]:
    """Returns each pod as it is now, with its life when the attempt began."""
    entries = job["metadata"].get("annotations", {}).get(_MEASURED_PODS_ANNOTATION, "").split(",")
    return [
        (context.view.get(Kind.POD, name), life)
        for name, _, life in (entry.partition("=") for entry in entries)
    ]


def _is_disturbed(pod: Manifest | None, life: str) -> bool:
    if pod is None or pods.is_leaving(pod) or life_of(pod) != life:
        return True
    return not {"waiting", "terminated"}.isdisjoint(pods.engine(pod).get("state", {}))


def _crashed_by(pod: Manifest, moment: str) -> bool:
    return (
        not pods.is_leaving(pod) and (pods.last_exit(pods.engine(pod)).get("finishedAt") or moment) <= moment
    )


def _plan(run: Run, job_name: str, arms: Arms) -> BenchmarkPlan:
    spec, inference = run.benchmark.spec, arms.inference
    engine, speculation = inference.spec.engine, inference.spec.speculation
    warnings = (small_batch_warning(inference.spec), *pending(inference.spec, inference.status.corrections))
    return BenchmarkPlan(
        run=job_name,
        namespace=inference.metadata.namespace or "",
        inference=inference.name,
        baseline_url=url_of(arms.baseline),
        speculative_url=url_of(arms.speculative),
        model=inference.spec.served_name(inference.name),
        profile=inference.spec.profile,
        method=inference.spec.method or speculation.method,
        num_speculative_tokens=speculation.longest_window,
        window_by_batch_size=speculation.window_by_batch_size,
        max_model_len=engine.max_model_len,
        workloads=spec.workloads,
        prompt_subset=spec.prompt_subset,
        concurrency=sorted(set(spec.concurrency or (1, min(engine.max_num_seqs, MAX_CONCURRENCY)))),
        max_seconds=seconds(spec.max_duration),
        margin_percent=spec.margin_percent,
        hourly_price=spec.node_hourly_price and spec.node_hourly_price * node_share(inference.spec),
        artifacts=spec.artifacts,
        cloud_watch=inference.spec.metrics.cloud_watch,
        warnings=[as_sentence(warning) for warning in warnings if warning] or None,
    )
