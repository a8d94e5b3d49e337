"""This module says what two engines tell of themselves that makes them unfit to compare."""

from specinference.bench.load.arms import Arm


def difference(baseline: Arm, speculative: Arm) -> str | None:
    """Returns a difference besides speculation that would show in the arms' speed."""
    contexts = baseline.server.max_model_len, speculative.server.max_model_len
    if all(contexts) and contexts[0] != contexts[1]:
        return (
            f"the baseline serves a context of {contexts[0]} tokens and the speculative server one of "
            f"{contexts[1]}: give both the same --max-model-len, and a draft whose context is as long"
        )
    if baseline.engine and speculative.engine and baseline.engine.generation != speculative.engine.generation:
        return (
            f"the baseline runs vLLM's {baseline.engine.generation} engine and the speculative server its "
            f"{speculative.engine.generation}: set VLLM_USE_V1 to the same value on both"
        )
    return None
