"""What preflight concludes from the facts of a target and its draft. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass

from specinference.api.inference import InferenceSpec
from specinference.api.job_reasons import JobReason
from specinference.api.jobs import Finding, PreflightPlan
from specinference.api.profiles import Method, Profile
from specinference.models.config import ModelConfig
from specinference.models.findings import error, warning
from specinference.models.fit import footprint, judge_fit
from specinference.models.vocabulary import Vocabulary, compare_vocabularies
from specinference.models.weights import Weights


@dataclass(frozen=True)
class ModelFacts:
    name: str
    commit: str | None
    config: ModelConfig
    weights: Weights
    vocabulary: Vocabulary
    has_tokenizer: bool

    @property
    def is_eagle_head(self) -> bool:
        """Recognises an EAGLE head by its name, or by the layer that takes in its target's hidden state."""
        is_named = "eagle" in (self.config.architecture or "").lower()
        has_layer = not self.weights.tensor_names.isdisjoint({"fc.weight", "model.fc.weight"})
        return is_named or has_layer or self.config.draft_vocab_size is not None


def check_models(plan: PreflightPlan, target: ModelFacts, draft: ModelFacts | None) -> Iterator[Finding]:
    if draft and plan.method is Method.DRAFT_MODEL:
        yield from _check_plain_draft(plan, target, draft)
    elif draft:
        yield from _check_eagle_head(plan, target, draft)
    if not target.has_tokenizer:
        yield error(JobReason.MODEL_INCOMPLETE, f"{target.name} has no tokenizer: add its tokenizer.json")
    yield from _check_context(plan, target, draft)
    yield from _check_heads(plan, target)
    yield from _check_fit(plan, [target, draft] if draft else [target])


def check_spec(spec: InferenceSpec) -> Iterator[Finding]:
    """Yields warnings about what is allowed in a spec, and yet costs money or surprises."""
    if spec.compiles_at_every_start:
        yield warning(
            JobReason.NO_CACHE, "every start of a pod will download and compile again: set cache.claimName"
        )
    if spec.hardware_warning:
        yield warning(JobReason.INSTANCE_NOT_SUPPORTED, spec.hardware_warning)
    if spec.profile.traits.greedy_only:
        yield warning(
            JobReason.SAMPLING_NOT_PRESERVED,
            f"{spec.profile} compiles speculation greedy, so the speculative variant ignores temperature. "
            "Benchmark at temperature 0, and set traffic.allowGreedy only if your clients can do without it",
        )


def _check_plain_draft(plan: PreflightPlan, target: ModelFacts, draft: ModelFacts) -> Iterator[Finding]:
    if draft.is_eagle_head:
        remedy = "set speculation.method to Eagle or Eagle3"
        yield error(
            JobReason.METHOD_MISMATCH, f"{draft.name} is an EAGLE head, which cannot run alone: {remedy}"
        )
        return
    if finding := compare_vocabularies(target.vocabulary, draft.vocabulary):
        yield finding
    if plan.profile.traits.uses_nxd and target.config.architecture != draft.config.architecture:
        yield error(
            JobReason.ARCHITECTURE_MISMATCH,
            f"{plan.profile} builds the draft with the target's class, {target.config.architecture}, but "
            f"{draft.name} is a {draft.config.architecture}: choose a draft of the target's family",
        )
    if draft.weights.parameters >= target.weights.parameters:
        yield warning(
            JobReason.DRAFT_NOT_SMALLER,
            f"the draft has {draft.weights.parameters:,} parameters and the target "
            f"{target.weights.parameters:,}, so it is unlikely to save time: are the two swapped?",
        )


def _check_eagle_head(plan: PreflightPlan, target: ModelFacts, draft: ModelFacts) -> Iterator[Finding]:
    """Checks that the draft is an EAGLE head that fits the target.

    A head has no tokenizer, its own class, and often a smaller vocabulary. Only its width must match.
    """
    width = draft.config.target_hidden_size or draft.config.hidden_size
    if draft.weights.tensor_names and not draft.is_eagle_head:
        yield warning(
            JobReason.METHOD_MISMATCH,
            f"{draft.name} looks like an ordinary model, and {plan.method} needs a head trained for the "
            "target: name such a head, or set speculation.method to DraftModel",
        )
    elif width and target.config.hidden_size and width != target.config.hidden_size:
        yield error(
            JobReason.ARCHITECTURE_MISMATCH,
            f"{draft.name} takes hidden states of size {width}, and those of {target.name} have size "
            f"{target.config.hidden_size}: choose a head that was trained for this target",
        )


def _check_context(plan: PreflightPlan, target: ModelFacts, draft: ModelFacts | None) -> Iterator[Finding]:
    for model in filter(None, (target, draft)):
        limit = model.config.context_length
        if not limit or plan.max_model_len <= limit:
            continue
        problem = (
            f"engine.maxModelLen is {plan.max_model_len}, and {model.name} has a context of {limit} tokens"
        )
        if model is target or plan.profile.traits.uses_nxd:  # which compiles both for one length
            yield error(JobReason.CONTEXT_TOO_LONG, f"{problem}: lower it to {limit} or less")
        else:
            yield warning(
                JobReason.DRAFT_CONTEXT_SHORTER, f"{problem}: past that, expect no gain from speculation"
            )


def _check_heads(plan: PreflightPlan, target: ModelFacts) -> Iterator[Finding]:
    heads, ranks = target.config.heads, plan.tensor_parallel_size
    if heads and heads % ranks and not plan.profile.traits.uses_nxd:  # which pads the heads
        report = error if plan.profile is Profile.UPSTREAM else warning
        problem = f"the {heads} attention heads of {target.name} do not divide among {ranks} ranks"
        yield report(
            JobReason.HEADS_NOT_DIVISIBLE, f"{problem}: set engine.tensorParallelSize to a divisor of {heads}"
        )


def _check_fit(plan: PreflightPlan, models: list[ModelFacts]) -> Iterator[Finding]:
    if plan.hardware is None:
        return
    footprints = []
    for model in models:
        if known := footprint(plan, model.config, model.weights):
            footprints.append(known)
        else:
            problem = f"the config of {model.name} does not give its layers, width and heads"
            yield warning(JobReason.FIT_UNKNOWN, f"{problem}, so its memory was not counted")
    if finding := judge_fit(plan, footprints):
        yield finding
