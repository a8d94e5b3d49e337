"""With `rollout.verify`, an edit that changes a hash is measured before any pod gets it."""

from dataclasses import dataclass

from specinference.api.base import Manifest
from specinference.api.benchmark import BenchmarkPhase, RunRecord
from specinference.api.kinds import Kind
from specinference.api.names import RERUN_ANNOTATION, SKIP_VERIFICATION_ANNOTATION
from specinference.api.profiles import Variant
from specinference.api.reasons import Reason
from specinference.api.resources import SpeculativeBenchmark
from specinference.api.status import READY, STALLED
from specinference.api.workloads import Verdict
from specinference.controller.common.result import Health, reconciling, stalled
from specinference.controller.common.revision import Hashes
from specinference.controller.common.variants import VariantState
from specinference.controller.common.verdicts import verdict_in_force
from specinference.controller.inference.pair import Pair
from specinference.controller.inference.preflight import Validation
from specinference.controller.runtime.cache import View


@dataclass(frozen=True)
class Verification:
    obstacle: Health | None = None
    """This says why the edit may not reach the pods yet."""
    verdict: Verdict | None = None
    """The edit has been measured, and is on its way to the pods."""


def verify(
    pair: Pair, validation: Validation, states: dict[Variant, VariantState], runs: list[RunRecord], view: View
) -> Verification:
    """Says whether the spec has to wait. `runs` are the stored runs of `traffic.benchmarkRef`."""
    reference = pair.controls.traffic.benchmark_ref
    hashes = validation.revisions[Variant.SPECULATIVE].hashes if validation.passed else None
    if not (pair.rollout.verify and reference and hashes and _is_an_edit(hashes, states)):
        return Verification()
    verdict = verdict_in_force(runs, hashes)
    if verdict and verdict is not Verdict.INVALID:
        return Verification(verdict=verdict)
    if pair.owner.metadata.annotations.get(SKIP_VERIFICATION_ANNOTATION, "").lower() == "true":
        return Verification()
    return Verification(
        _obstacle(pair.name, reference.name, view.get(Kind.BENCHMARK, reference.name), hashes)
    )


def _is_an_edit(hashes: Hashes, states: dict[Variant, VariantState]) -> bool:
    """Tells whether a variant runs other hashes. A new pair has no traffic to protect."""
    running = (state.revision for state in states.values() if state.revision)
    return any(each.shared_hash != hashes.shared or each.hashes not in (None, hashes) for each in running)


def _obstacle(pair: str, name: str, benchmark: Manifest | None, hashes: Hashes) -> Health:
    spec = benchmark["spec"] if benchmark else {}
    if not (benchmark and spec.get("pods") == "Dedicated" and spec["inferenceRef"]["name"] == pair):
        return _failed(
            f"rollout.verify needs a SpeculativeBenchmark {name} of this pair with pods: Dedicated.",
            "Create or correct it",
        )
    status, metadata = SpeculativeBenchmark.status_of(benchmark), benchmark["metadata"]
    state = status.condition(READY)
    is_about_it = (status.shared_hash, status.speculation_hash) == hashes or (
        state is not None and state.reason == Reason.INVALID_SPEC
    )
    is_current = status.observed_generation == metadata["generation"] and metadata.get("annotations", {}).get(
        RERUN_ANNOTATION
    ) in (None, status.rerun)
    news = state.message if state and is_about_it and is_current else ""
    if news and (status.phase is BenchmarkPhase.COMPLETE or status.holds(STALLED)):
        return _failed(
            f"The SpeculativeBenchmark {name} has not passed it. {news}",
            f"Correct or undo the edit, or give the benchmark's annotation {RERUN_ANNOTATION} a new value",
        )
    message = f"The SpeculativeBenchmark {name} measures the edit, while the old pods serve on. {news}"
    return reconciling(Reason.VERIFYING, message.strip())


def _failed(cause: str, remedy: str) -> Health:
    return stalled(Reason.VERIFICATION_FAILED, f"The edit has reached no pod. {cause.rstrip('.')}. {remedy}.")
