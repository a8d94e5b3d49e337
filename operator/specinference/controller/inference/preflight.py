"""This module runs the preflight Job for a spec that has not passed it, and stores the answer."""

from dataclasses import dataclass, field, replace
from typing import Self

from pydantic import ValidationError

from specinference.api.base import Manifest, Stored, digest
from specinference.api.inference import InferenceSpec
from specinference.api.jobs import Finding, JobError, PreflightPlan, PreflightResult, as_sentence
from specinference.api.kinds import Kind
from specinference.api.names import INFERENCE_LABEL, NO_CORRECTIONS_ANNOTATION, ROLE_LABEL, child_name
from specinference.api.profiles import Variant
from specinference.api.reasons import Reason
from specinference.api.resources import SpeculativeInference
from specinference.cluster.client import ApiError
from specinference.controller.common import jobs
from specinference.controller.common.context import Context
from specinference.controller.common.result import Health, ready, reconciling, stalled
from specinference.controller.common.revision import Revision
from specinference.controller.runtime.clock import seconds_since, timestamp
from specinference.engines.checks import check_settings
from specinference.engines.corrections import pending
from specinference.manifests import revisions
from specinference.manifests.jobs import preflight_job
from specinference.manifests.parts import child

_PASSED, _FAILED = "passed.json", "failed.json"
"""The last pass is kept beside the last failure, so that undoing a bad edit needs no new check."""
_FIRST_RETRY_SECONDS = 5
_MAX_RETRY_SECONDS = 600
_CHECKS = 2
"""Raise this when preflight learns a check, so that pairs which passed an earlier one are warned."""
_JOB_NAME = r"preflight-[0-9a-f]{6}-\d+"

CHECKING = reconciling(Reason.CHECKING, "Preflight checks the models.")
_ALREADY_RUNNING = ready(Reason.ALREADY_RUNNING, "These settings already run, so preflight only warns.")


class _Record(Stored):
    format_version: int = 1
    key: str
    attempt: int
    time: str
    result: PreflightResult


@dataclass(frozen=True)
class Validation:
    """A validation says whether the spec may reach the pods."""

    health: Health
    passed: bool | None
    """This is None while the first check of this spec runs, or cannot."""
    revisions: dict[Variant, Revision] = field(default_factory=dict)
    """Each variant is to run this, if the spec has passed."""
    requeue_after: float | None = None
    warnings: list[Finding] = field(default_factory=list)
    """These bar nothing. On settings that already run, an error is among them."""


@dataclass(frozen=True)
class _Answer:
    """An answer is what preflight has said of the models so far."""

    health: Health
    passed: bool | None
    commits: dict[str, str] = field(default_factory=dict)
    errors: list[Finding] = field(default_factory=list)
    requeue_after: float | None = None
    job_name: str | None = None

    @classmethod
    def of(cls, result: PreflightResult, commits: dict[str, str]) -> Self:
        errors = [finding for finding in result.findings if finding.severity == "Error"]
        return cls(_health(result), result.passed, commits, errors)


async def run(inference: SpeculativeInference, running: list[Revision], context: Context) -> Validation:
    """Checks the spec unless that has been done. A reference that a variant runs is not resolved again."""
    spec = inference.spec
    records = _records(await context.children.adopt(Kind.CONFIG_MAP, _record_name(inference)))
    commits = dict(records[_PASSED].result.commits) if _PASSED in records else {}
    commits |= {model: commit for revision in running for model, commit in revision.commits.items()}
    wanted = Revision.of_each(inference, commits, running)
    is_running = any(revision.runs_like(wanted[Variant.SPECULATIVE]) for revision in running)
    findings = list(check_settings(spec))

    if spec.preflight_policy == "Skip":
        answer = _Answer(ready(Reason.SKIPPED, "preflightPolicy is Skip."), True, commits)
    elif not is_running and any(finding.severity == "Error" for finding in findings):
        answer = _Answer(_health(PreflightResult(passed=False, findings=findings)), False)
    else:
        answer = await _ask(inference, records, commits, is_running, context)
    await context.sweep(Kind.JOB, _labels(inference), _JOB_NAME, but=[answer.job_name])

    if not (answer.passed or is_running):
        return Validation(answer.health, answer.passed, requeue_after=answer.requeue_after)
    if answer.passed and answer.commits != commits:
        wanted = Revision.of_each(inference, answer.commits, running)
    if NO_CORRECTIONS_ANNOTATION not in inference.metadata.annotations:
        lacking = pending(spec, wanted[Variant.BASELINE].corrections or {})
        findings += [
            Finding(severity="Warning", reason=Reason.CORRECTION_PENDING, message=m) for m in lacking
        ]
    # A check that is new, or a hub that is down, must not disturb what already runs.
    health = answer.health if answer.passed else _ALREADY_RUNNING
    return Validation(health, True, wanted, answer.requeue_after, findings + answer.errors)


async def _ask(
    inference: SpeculativeInference,
    records: dict[str, _Record],
    commits: dict[str, str],
    is_running: bool,
    context: Context,
) -> _Answer:
    key, passed, failed = _key(inference.spec), records.get(_PASSED), records.get(_FAILED)
    if passed and passed.key == key:
        return _Answer.of(passed.result, commits)
    failed = failed if failed and failed.key == key else None
    if failed and (wait := _seconds_to_retry(failed)) != 0:
        return replace(_Answer.of(failed.result, commits), requeue_after=wait)
    job_name = child_name(inference.name, f"preflight-{key[:6]}-{failed.attempt + 1 if failed else 1}")
    try:
        answer = await _check(inference, job_name, commits, passed, failed, context)
    except ApiError:
        if not is_running:
            raise
        answer = _Answer(CHECKING, None, requeue_after=_MAX_RETRY_SECONDS)  # a quota on Jobs, say
    return replace(answer, job_name=job_name)


async def _check(
    inference: SpeculativeInference,
    job_name: str,
    commits: dict[str, str],
    passed: _Record | None,
    failed: _Record | None,
    context: Context,
) -> _Answer:
    job = await context.children.adopt(Kind.JOB, job_name)
    if job is None:
        plan = PreflightPlan.of(revisions.pinned(inference.spec, commits))
        await context.children.apply(preflight_job(job_name, inference, plan, context.settings.image))
    state = await jobs.follow(job, PreflightResult, context) if job else jobs.Running()

    if isinstance(state, jobs.Running):
        if state.obstacle:
            health = reconciling(state.obstacle.reason, f"Preflight cannot start. {state.obstacle.message}")
        else:
            health = _health(failed.result) if failed else CHECKING
        answer = _Answer.of(failed.result, commits) if failed else _Answer(health, None)
        return replace(answer, health=health, requeue_after=jobs.POLL_SECONDS)

    result = (
        _failure(state) if isinstance(state, JobError) else _respelled(state.result, inference.spec, commits)
    )
    record = _Record(
        key=_key(inference.spec), attempt=failed.attempt + 1 if failed else 1, time=timestamp(), result=result
    )
    if not result.passed:
        await _store(inference, {_PASSED: passed, _FAILED: record}, context)
        return _Answer.of(result, commits)
    await _store(inference, {_PASSED: record}, context)
    for finding in result.findings:
        context.warn(finding.reason, finding.message)
    return _Answer.of(result, result.commits)


def _labels(inference: SpeculativeInference) -> dict[str, str]:
    return {INFERENCE_LABEL: inference.name, ROLE_LABEL: "preflight"}


def _key(spec: InferenceSpec) -> str:
    """Digests the question and the means to answer it: a corrected token is worth a check at once."""
    identity = {"service_account_name", "image_pull_secrets", "image_pull_policy", "env"}
    means = revisions.stable_digest(spec, include={"hub": True, "pod": identity})
    return digest([revisions.stable_digest(PreflightPlan.of(spec)), means, _CHECKS])


def _seconds_to_retry(failed: _Record) -> float | None:
    if not failed.result.curable:
        return None
    backoff: int = min(_FIRST_RETRY_SECONDS << min(failed.attempt - 1, 16), _MAX_RETRY_SECONDS)
    return max(0, backoff - seconds_since(failed.time))


def _failure(error: JobError) -> PreflightResult:
    finding = Finding(severity="Error", reason=error.reason, message=error.message)
    return PreflightResult(passed=False, findings=[finding], curable=error.curable)


def _respelled(result: PreflightResult, spec: InferenceSpec, commits: dict[str, str]) -> PreflightResult:
    """Files each commit under the reference as the spec has it. The Job saw those that we knew pinned."""
    known = result.commits | commits
    models = (spec.model, spec.speculation.draft_model)
    return result.model_copy(update={"commits": {model: known[model] for model in known if model in models}})


def _health(result: PreflightResult) -> Health:
    if result.passed:
        return ready(
            Reason.PASSED,
            " ".join(["The models passed.", *(as_sentence(finding.message) for finding in result.findings)]),
        )
    errors = [finding for finding in result.findings if finding.severity == "Error"]
    reason = errors[0].reason if errors else Reason.PREFLIGHT_FAILED
    message = " ".join(as_sentence(error.message) for error in errors)
    return (
        reconciling(reason, f"{message} Preflight will try again.")
        if result.curable
        else stalled(reason, message)
    )


def _record_name(inference: SpeculativeInference) -> str:
    return child_name(inference.name, "preflight")


def _records(config_map: Manifest | None) -> dict[str, _Record]:
    data = config_map.get("data", {}) if config_map else {}
    try:
        return {name: _Record.model_validate_json(text) for name, text in data.items()}
    except ValidationError:
        return {}  # checking again is cheap


async def _store(
    inference: SpeculativeInference, records: dict[str, _Record | None], context: Context
) -> None:
    data = {name: record.model_dump_json() for name, record in records.items() if record}
    name = _record_name(inference)
    await context.children.apply(child(Kind.CONFIG_MAP, name, inference, _labels(inference), data=data))
