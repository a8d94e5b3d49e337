"""The status of a SpeculativeTuning, as a view of its record. Pure."""

from specinference.api.tuning import Trial, TrialPhase, TuningPhase, TuningSpec, TuningStatus
from specinference.controller.common.result import Health, Result, ready, reconciling, stalled
from specinference.controller.tuning.record import Record

_POLL_SECONDS = 5
"""No watch reports that a trial's time is up. A pass that finds nothing new sends nothing."""


def status_of(record: Record | None, phase: TuningPhase, **fields: object) -> TuningStatus:
    status = TuningStatus(phase=phase).model_copy(update=fields)
    if record is None:
        return status
    replay = record.replay
    known = {
        "shared_hash": record.shared_hash,
        "grid_size": len(replay.drafts) * len(replay.windows) if replay else None,
        "predictions": record.predictions,
        "dropped": replay.dropped if replay else [],
        "trials": record.trials,
        "recommendation": record.recommendation,
    }
    return status.model_copy(update=known)


def ended(record: Record) -> Result[TuningStatus]:
    if record.recommendation:
        return Result(
            status_of(record, TuningPhase.COMPLETE), ready("Complete", record.recommendation.message)
        )
    assert record.failure
    message = f"{record.failure.message.rstrip('.')}. To start again, edit the tuning or create it anew."
    return Result(status_of(record, TuningPhase.FAILED), stalled(record.failure.reason, message))


def trying(record: Record, spec: TuningSpec, trial: Trial) -> Result[TuningStatus]:
    """`trial` is the open one as it stands now, with what it waits for."""
    progress = f"trial {len(record.trials)} of at most {spec.max_trials}: {trial.phase.lower()}"
    status = status_of(
        record.with_last_trial(trial), TuningPhase.TRYING, progress=progress, borrowing=spec.borrow_devices
    )
    message = f"Trying {trial.title}. {trial.message or ''}".strip()
    return Result(status, reconciling("Trying", message), again_in=_POLL_SECONDS)


def held_up(
    record: Record | None, spec: TuningSpec, health: Health, *, keeps_trial: bool
) -> Result[TuningStatus]:
    if keeps_trial and record and record.open_trial:
        return Result(status_of(record, TuningPhase.TRYING, borrowing=spec.borrow_devices), health)
    phase = TuningPhase.FAILED if health.state == "Stalled" else TuningPhase.WAITING
    return Result(status_of(record, phase), health)


def summary(trial: Trial) -> str:
    """Of a trial that has ended."""
    if trial.phase is TrialPhase.FAILED:
        return f"{trial.title} failed: {trial.message}"
    measured = trial.measured.speedup if trial.measured else None
    return f"{trial.title}: predicted {trial.predicted.speedup:.2f}x, measured {measured or 'no figure'}."
