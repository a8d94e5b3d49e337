"""A pass over a SpeculativeTuning: move its record one step on, store it, and make the children match."""

import asyncio

from pydantic import ValidationError

from specinference.api.kinds import Kind
from specinference.api.replay import ReplayResult
from specinference.api.resources import SpeculativeInference, SpeculativeTuning
from specinference.api.tuning import Trial, TrialPhase, TuningStatus
from specinference.api.workloads import PromptSubset
from specinference.controller.benchmark.arms import find_inference, inference_not_found
from specinference.controller.common.context import Context
from specinference.controller.common.result import Result, interrupted, reconciling, stalled
from specinference.controller.tuning import replaying, scope, status, trials
from specinference.controller.tuning.decisions import decide
from specinference.controller.tuning.record import Record, config_map, current_record, record_name, search_of
from specinference.manifests import revisions
from specinference.manifests import tuning as manifests


async def reconcile(tuning: SpeculativeTuning, context: Context) -> Result[TuningStatus]:
    try:
        record = current_record(
            tuning.spec, await context.children(Kind.CONFIG_MAP, manifests.labels(tuning))
        )
    except ValidationError:
        message = (
            f"The ConfigMap {record_name(tuning)} cannot be read. Restore it, or delete it to start again."
        )
        return interrupted(tuning.status, stalled("RecordUnreadable", message))
    if record and record.has_ended:
        return await _end(tuning, record, context)

    name = tuning.spec.inference_ref.name
    parent_exists = context.view.get(Kind.INFERENCE, name) is not None
    await _sweep(tuning, record if parent_exists else None, context)
    parent = find_inference(name, context.view)
    if parent is None:
        return status.held_up(record, tuning.spec, inference_not_found(name), keeps_trial=parent_exists)
    return await _with_parent(tuning, parent, record, context)


async def _with_parent(
    tuning: SpeculativeTuning, parent: SpeculativeInference, record: Record | None, context: Context
) -> Result[TuningStatus]:
    shared_hash = parent.status.shared_hash
    if record and shared_hash and shared_hash != record.shared_hash:
        message = (
            f"The model, engine or hardware of {parent.name} changed in mid-run (sharedHash "
            f"{record.shared_hash}, now {shared_hash}), so new trials could not be compared with the old."
        )
        return await _end(tuning, record.failed(tuning.spec, "SharedHashChanged", message), context)
    # A trial copies the spec, and must run what the baseline runs. An edit in preflight is not that yet.
    if shared_hash != revisions.shared_hash(revisions.pinned(parent.spec, parent.status.models)):
        health = reconciling("WaitingForPods", f"Waiting for the spec of {parent.name} to pass preflight.")
        return status.held_up(record, tuning.spec, health, keeps_trial=True)

    record = record or Record(
        search=search_of(tuning.spec), shared_hash=shared_hash, profile=parent.spec.profile
    )
    if record.replay:
        return await _search(tuning, parent, record, record.replay, context)
    if refusal := scope.refusal(tuning.spec, parent.spec):
        return status.held_up(None, tuning.spec, stalled("InvalidSpec", refusal), keeps_trial=False)
    state = await replaying.advance(tuning, parent, record, context)
    if isinstance(state, replaying.Unfinished):
        shown = status.status_of(record, state.phase, progress=state.progress)
        return Result(shown, state.health, again_in=state.again_in)
    for dropped in state.dropped:
        context.warn(dropped.reason, f"{dropped.label} is dropped: {dropped.message}")
    return await _search(tuning, parent, record.but(replay=state), state, context)


async def _search(
    tuning: SpeculativeTuning,
    parent: SpeculativeInference,
    record: Record,
    replay: ReplayResult,
    context: Context,
) -> Result[TuningStatus]:
    shown = None
    if before := record.open_trial:
        shown = trials.observed(before, tuning.spec, parent, context.view)
        if shown.phase is not before.phase:
            record = record.with_last_trial(shown)
        if shown.has_ended:
            tell = context.warn if shown.phase is TrialPhase.FAILED else context.announce
            tell(f"Trial{shown.phase}", status.summary(shown))
    if record.open_trial is None:
        record, shown = await asyncio.to_thread(decide, tuning, record, replay), None
    if (trial := record.open_trial) is None:
        return await _end(tuning, record, context)

    await context.apply(config_map(tuning, record))
    await _sweep(tuning, record, context)
    await _apply_trial(tuning, parent, trial, replay, context)
    return status.trying(record, tuning.spec, shown or trial)


async def _apply_trial(
    tuning: SpeculativeTuning,
    parent: SpeculativeInference,
    trial: Trial,
    replay: ReplayResult,
    context: Context,
) -> None:
    draft = next(draft for draft in replay.drafts if trial.is_same_draft(draft))
    await context.apply(manifests.trial_inference(tuning, parent, trial, draft.pinned or draft.draft_model))
    if subset := trials.SUBSETS.get(trial.phase):
        await context.apply(manifests.trial_benchmark(tuning, parent.spec, trial, subset))


async def _end(tuning: SpeculativeTuning, record: Record, context: Context) -> Result[TuningStatus]:
    await context.apply(config_map(tuning, record))
    await _sweep(tuning, None, context)
    return status.ended(record)


async def _sweep(tuning: SpeculativeTuning, record: Record | None, context: Context) -> None:
    """Removes every child that the stored record has no more use for."""
    wanted = []
    if record and record.replay is None:
        wanted = replaying.job_names(tuning, record)
    elif record and (trial := record.open_trial):
        wanted = [trial.name, *(manifests.benchmark_name(trial, subset) for subset in PromptSubset)]
    for kind in (Kind.JOB, Kind.BENCHMARK, Kind.INFERENCE):
        for child in await context.children(kind, manifests.labels(tuning)):
            if child["metadata"]["name"] not in wanted:
                await context.delete(child)
