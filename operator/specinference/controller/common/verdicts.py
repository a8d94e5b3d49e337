"""Stored runs: a ConfigMap each, which is all that a benchmark's status and Auto's choice rest on."""

from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from specinference.api import names
from specinference.api.base import Manifest
from specinference.api.benchmark import RunRecord, ScenarioSummary
from specinference.api.kinds import Kind
from specinference.api.resources import SpeculativeBenchmark
from specinference.api.results import BenchmarkResult, Ratio
from specinference.api.workloads import Verdict
from specinference.controller.runtime.clock import timestamp
from specinference.manifests.parts import child
from specinference.manifests.revisions import stable_digest

KEPT_RUNS = 3
_RECORD_KEY = "run.json"


class Hashes(NamedTuple):
    shared: str
    speculation: str


def result_labels(benchmark: str) -> dict[str, str]:
    return names.benchmark_labels(benchmark) | {names.ROLE_LABEL: "result"}


def result_name(record: RunRecord) -> str:
    return names.child_name(record.benchmark, f"result-{record.number}")


def records_in(config_maps: list[Manifest]) -> list[RunRecord]:
    """Oldest first."""
    records = []
    for config_map in config_maps:
        with suppress(ValidationError):
            records.append(RunRecord.model_validate_json(config_map.get("data", {}).get(_RECORD_KEY, "")))
    return sorted(records, key=lambda record: record.number)


def current_record(
    benchmark: SpeculativeBenchmark, records: list[RunRecord], hashes: Hashes
) -> RunRecord | None:
    """The last run, if it was of this spec on these settings."""
    is_current = (
        records and _hashes(records[-1]) == hashes and records[-1].spec_hash == stable_digest(benchmark.spec)
    )
    return records[-1] if is_current else None


def standing_verdict(records: list[RunRecord], hashes: Hashes) -> Verdict | None:
    """The last verdict on these hashes, Inconclusive aside."""
    return next((record.standing_verdict for record in reversed(records) if _hashes(record) == hashes), None)


def next_number(records: list[RunRecord]) -> int:
    return records[-1].number + 1 if records else 1


def new_record(
    benchmark: SpeculativeBenchmark, result: BenchmarkResult, records: list[RunRecord], hashes: Hashes
) -> RunRecord:
    is_inconclusive = result.verdict is Verdict.INCONCLUSIVE
    scenarios = [
        ScenarioSummary(
            workload=scenario.workload,
            concurrency=scenario.concurrency,
            verdict=scenario.verdict,
            speedup=_rounded(scenario.speedup),
            tokens_per_step=scenario.speculative.tokens_per_step,
        )
        for scenario in result.scenarios
    ]
    return RunRecord(
        benchmark=benchmark.name,
        number=next_number(records),
        spec_hash=stable_digest(benchmark.spec),
        shared_hash=hashes.shared,
        speculation_hash=hashes.speculation,
        stored_at=timestamp(),
        verdict=result.verdict,
        reason=result.reason,
        standing_verdict=standing_verdict(records, hashes) if is_inconclusive else result.verdict,
        speedup=_rounded(result.speedup),
        scenarios=scenarios,
    )


def result_config_map(
    benchmark: SpeculativeBenchmark, record: RunRecord, result: BenchmarkResult
) -> Manifest:
    labels = result_labels(benchmark.name) | {names.INFERENCE_LABEL: benchmark.spec.inference_ref.name}
    data = {
        names.RESULT_KEY: result.model_dump_json(),
        _RECORD_KEY: record.model_dump_json(exclude_none=True),
    }
    return child(Kind.CONFIG_MAP, result_name(record), benchmark, labels, data=data)


def _hashes(record: RunRecord) -> Hashes:
    return Hashes(record.shared_hash, record.speculation_hash)


def _rounded(ratio: Ratio | None) -> Ratio | None:
    """`kubectl get` prints a number as it is stored."""
    return ratio and Ratio(value=round(ratio.value, 2), low=round(ratio.low, 2), high=round(ratio.high, 2))
