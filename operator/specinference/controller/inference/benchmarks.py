"""This module finds the benchmark whose verdict a pair's status shows."""

from specinference.api.benchmark import BenchmarkPhase, BenchmarkStatus
from specinference.api.kinds import Kind
from specinference.api.resources import SpeculativeBenchmark
from specinference.controller.common.revision import Hashes
from specinference.controller.common.watches import referring_to
from specinference.controller.inference.pair import Pair
from specinference.controller.runtime.cache import View


def shown_benchmark(pair: Pair, hashes: Hashes | None, view: View) -> BenchmarkStatus | None:
    """Returns the named benchmark, else the newest, if its verdict is about these hashes."""
    named = pair.controls.traffic.benchmark_ref
    current = []
    for benchmark in referring_to(pair.name, Kind.BENCHMARK, view):
        status = SpeculativeBenchmark.status_of(benchmark)
        if (
            (named is None or named.name == benchmark["metadata"]["name"])
            and status.phase is BenchmarkPhase.COMPLETE
            and status.observed_generation == benchmark["metadata"]["generation"]
            and (status.shared_hash, status.speculation_hash) == hashes
        ):
            current.append(status)
    return max(current, key=lambda status: status.completion_time or "", default=None)
