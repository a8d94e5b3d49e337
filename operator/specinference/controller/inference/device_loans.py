"""What a SpeculativeInference takes from its benchmarks and tunings: verdicts, and requests for a loan."""

from specinference.api.base import Manifest
from specinference.api.benchmark import BenchmarkPhase, BenchmarkStatus
from specinference.api.kinds import Kind
from specinference.api.names import GROUP, INFERENCE_LABEL, benchmark_labels
from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference, SpeculativeTuning
from specinference.api.workloads import Verdict
from specinference.controller.common.verdicts import Hashes, records_in, standing_verdict
from specinference.controller.runtime.cache import View

BORROWED_BY_ANNOTATION = f"{GROUP}/borrowed-by"
"""On the speculative Deployment, so that a loan outlives a restore without status."""


def followed_verdict(inference: SpeculativeInference, hashes: Hashes | None, view: View) -> Verdict | None:
    """What Auto follows. It comes from the stored results, which are there even when a status is not."""
    named = inference.spec.traffic.benchmark_ref
    if named is None or hashes is None:
        return None
    labels = benchmark_labels(named.name) | {INFERENCE_LABEL: inference.name}
    return standing_verdict(records_in(view.labelled(Kind.CONFIG_MAP, labels)), hashes)


def shown_benchmark(
    inference: SpeculativeInference, hashes: Hashes | None, view: View
) -> BenchmarkStatus | None:
    """The named benchmark, else the newest, if its verdict is about what runs now."""
    named = inference.spec.traffic.benchmark_ref
    current = []
    for benchmark in view.referring_to(Kind.BENCHMARK, inference.name):
        status = SpeculativeBenchmark.status_of(benchmark)
        if (
            (named is None or named.name == benchmark["metadata"]["name"])
            and status.phase is BenchmarkPhase.COMPLETE
            and status.observed_generation == benchmark["metadata"]["generation"]
            and (status.shared_hash, status.speculation_hash) == hashes
        ):
            current.append(status)
    return max(current, key=lambda status: status.completion_time or "", default=None)


def borrower(inference: str, speculative: Manifest | None, is_idle: bool, view: View) -> str | None:
    """The tuning that has the speculative variant's devices. A loan begins only while it is idle."""
    holder = speculative and speculative["metadata"].get("annotations", {}).get(BORROWED_BY_ANNOTATION)
    asking: list[str] = []
    for tuning in view.referring_to(Kind.TUNING, inference):
        name, status = tuning["metadata"]["name"], SpeculativeTuning.status_of(tuning)
        is_restored = name == holder and status.phase is None and not status.conditions
        if "deletionTimestamp" not in tuning["metadata"] and (status.borrowing or is_restored):
            asking.append(name)
    if holder in asking:
        return str(holder)
    return asking[0] if asking and is_idle else None
