"""The scope is what there is to search, given the tuning and the pair that it tunes. Pure."""

from specinference.api.inference import InferenceSpec, window_refusal
from specinference.api.jobs import PreflightPlan
from specinference.api.methods import DraftKind, Method, release_refusal
from specinference.api.profiles import method_refusal
from specinference.api.replay import NGRAM_LENGTH, Draft, ReplayPlan
from specinference.api.resources import SpeculativeInference, SpeculativeTuning
from specinference.api.speculation import WINDOW_TABLE_RELEASES, draft_refusal
from specinference.api.tuning import TuningSpec
from specinference.api.workloads import PromptSubset
from specinference.engines.checks import ngram_match
from specinference.manifests import revisions
from specinference.manifests.tuning import concurrency


def drafts(spec: TuningSpec, parent: InferenceSpec) -> list[Draft]:
    own = parent.speculation
    if spec.draft_models:
        method = spec.method or (
            Method.DRAFT_MODEL if own.method.traits.draft is DraftKind.NONE else own.method
        )
        chosen = [Draft(method=method, draft_model=model) for model in spec.draft_models]
    elif spec.method and not spec.method.traits.draft.is_required:
        chosen = [Draft(method=spec.method)]
    else:
        chosen = [Draft(method=own.method, draft_model=own.draft_model)]
    ngram = Draft(method=Method.NGRAM)
    return [*chosen, ngram] if spec.ngram and ngram not in chosen else chosen


def windows(spec: TuningSpec, parent: InferenceSpec) -> list[int]:
    span = spec.num_speculative_tokens
    return [window for window in range(span.min, span.max + 1) if parent.profile.guesses(window) > 0]


def refusal(spec: TuningSpec, parent: InferenceSpec) -> str | None:
    """Checks what CEL cannot, since it depends on the pair. Each fault would cost a compile to find."""
    profile, release = parent.profile, parent.engine.release
    for draft in drafts(spec, parent):
        field = "ngram" if spec.ngram and draft.method is Method.NGRAM else "method"
        if draft.method not in profile.traits.methods:
            return f"spec.{field}: {method_refusal(profile, draft.method)}."
        # A trial of the pair's own method gets its extraConfig, which may name another.
        is_renamed = draft.method is parent.speculation.method is not parent.method
        if release and not is_renamed and not draft.method.traits.runs_on(release):
            return f"spec.{field}: {release_refusal(draft.method, release)}."
        if draft.draft_model and draft.method.traits.draft is DraftKind.NONE:
            return f"spec.draftModels: {draft_refusal(draft.method)}."
    if not windows(spec, parent):
        return f"spec.numSpeculativeTokens.max: {window_refusal(profile)}."
    for index, workload in enumerate(spec.workloads):
        if workload.temperature > 0 and profile.traits.greedy_only:
            problem = f"{profile} compiles speculation greedy, so every trial would be Invalid"
            return f"spec.workloads[{index}].temperature: {problem}. Set it to 0."
    return None


def has_window_table(parent: InferenceSpec) -> bool:
    """Tells whether the engine is known to take a window for each size of batch."""
    return not parent.profile.is_neuron and WINDOW_TABLE_RELEASES.hold(parent.engine.release)


def replay_plan(tuning: SpeculativeTuning, parent: SpeculativeInference, baseline_url: str) -> ReplayPlan:
    spec, pinned = tuning.spec, revisions.pinned(parent.spec, parent.status.models)
    return ReplayPlan(
        baseline_url=baseline_url,
        served_model_name=parent.spec.served_name(parent.name),
        model=pinned.model,
        profile=pinned.profile,
        max_model_len=pinned.engine.max_model_len,
        drafts=drafts(spec, parent.spec),
        windows=windows(spec, parent.spec),
        ngram_lengths=_ngram_lengths(parent.spec),
        ngram_match=ngram_match(pinned.engine),
        preflight=_preflight(spec, pinned) if pinned.preflight_policy == "Enforce" else None,
        workloads=spec.workloads,
        prompts_per_workload=spec.replay_prompts,
        prompt_subset=PromptSubset.SELECTION,
        concurrency=concurrency(tuning, pinned),
    )


def _preflight(spec: TuningSpec, parent: InferenceSpec) -> PreflightPlan:
    """Returns the pair's own check. Its extraConfig counts only for drafts of its own method."""
    plan, own = PreflightPlan.of(parent), parent.speculation.method
    inherits = any(draft.draft_model and draft.method is own for draft in drafts(spec, parent))
    changes = {
        "method_is_unknown": inherits and parent.method is not own,
        "draft_is_on_one_rank": inherits and plan.draft_is_on_one_rank,
    }
    return plan.model_copy(update=changes)


def _ngram_lengths(parent: InferenceSpec) -> tuple[int, int]:
    """Returns the shortest and the longest n-gram. As in vLLM, they are equal unless the first is set."""
    config = parent.speculation.extra_config or {}

    def length(key: str, default: int) -> int:
        return value if isinstance(value := config.get(key), int) and value > 0 else default

    longest = length("prompt_lookup_max", NGRAM_LENGTH)
    return length("prompt_lookup_min", longest), longest
