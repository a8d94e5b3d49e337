"""Between trials, this module refits the forecast, and chooses the next trial or ends the search. Pure."""

from specinference.api.reasons import Reason
from specinference.api.replay import ReplayResult
from specinference.api.resources import SpeculativeTuning
from specinference.api.tuning import Predicted, Trial
from specinference.controller.tuning.record import Record
from specinference.manifests.tuning import trial_name


def decide(tuning: SpeculativeTuning, record: Record, replay: ReplayResult) -> Record:
    # Imported here, so that an operator with nothing to tune carries neither numpy nor scipy.
    from specinference.tuning.choice import next_trial, recommend
    from specinference.tuning.forecast import forecast

    spec, trials, margin = tuning.spec, record.trials, tuning.spec.margin_percent / 100
    if not replay.drafts:
        first = replay.dropped[0]
        return record.failed(spec, first.reason, f"No draft is left to try. {first.label}: {first.message}")

    belief = forecast(replay, record.profile, trials)
    record = record.but(predictions=belief.predictions())
    if (index := next_trial(belief, trials, spec.max_trials, margin)) is not None:
        candidate = belief.candidates[index]
        trial = Trial(
            name=trial_name(tuning, record.search, len(trials) + 1),
            method=candidate.draft.method,
            draft_model=candidate.draft.draft_model,
            num_speculative_tokens=candidate.window,
            predicted=Predicted(
                speedup=round(belief.speedup(index), 2), tokens_per_step=round(candidate.tokens_per_step, 2)
            ),
        )
        return record.but(trials=[*trials, trial])
    if recommendation := recommend(belief, trials, margin):
        return record.but(recommendation=recommendation, trials_allowed=spec.max_trials)
    cause = trials[-1].message or "Its benchmark gave no figure: raise maxDuration, or add prompts."
    return record.failed(spec, Reason.NO_TRIAL_SUCCEEDED, f"No trial gave a result. The last one: {cause}")
