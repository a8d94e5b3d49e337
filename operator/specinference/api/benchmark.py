"""The spec and the status of a SpeculativeBenchmark."""

from enum import StrEnum

from pydantic import Field

from specinference.api.base import Duration, Model, NameRef, Stored
from specinference.api.fidelity import FidelitySummary, FidelityVerdict
from specinference.api.references import OutputReference
from specinference.api.results import Ratio
from specinference.api.status import Status, Timestamp
from specinference.api.workloads import (
    MAX_CONCURRENCIES,
    MAX_PROMPTS,
    Concurrency,
    PromptSubset,
    Verdict,
    Workloads,
    builtin_workloads,
)


class BenchmarkSpec(Model):
    inference_ref: NameRef
    """The SpeculativeInference to measure."""
    baseline_ref: NameRef | None = None
    """Take the baseline of this other SpeculativeInference. It must have the same sharedHash."""
    workloads: Workloads = Field(default_factory=builtin_workloads)
    """The prompts to run. Each workload gets its own verdict."""
    prompt_subset: PromptSubset | None = None
    """Run only this half of each workload. A tuning chooses by Selection and confirms on HeldOut."""
    concurrency: list[Concurrency] | None = Field(default=None, min_length=1, max_length=MAX_CONCURRENCIES)
    """How many requests run at once, a scenario each. By default 1 and the engine's maxNumSeqs."""
    max_duration: Duration = "20m"
    """The time budget. What is not settled by then is Inconclusive."""
    min_prompts: int | None = Field(default=None, ge=1, le=MAX_PROMPTS)
    """No scenario stops early on Faster before this many prompts. By default 100, or all that there are."""
    margin_percent: float = Field(default=5, ge=0, le=100)
    """A difference smaller than this does not count."""
    node_hourly_price: float | None = Field(default=None, gt=0)
    """For the cost per million tokens. With hardware, a pod pays for its share of the node's devices."""
    artifacts: OutputReference | None = None
    """Where to keep the raw records, which hold prompts and replies: s3://bucket/prefix or pvc://claim/path."""

    @property
    def baseline_name(self) -> str:
        return (self.baseline_ref or self.inference_ref).name


class BenchmarkPhase(StrEnum):
    WAITING = "Waiting"
    RUNNING = "Running"
    COMPLETE = "Complete"
    FAILED = "Failed"


class ScenarioSummary(Stored):
    workload: str
    """The workload's name."""
    concurrency: int
    """How many requests ran at once."""
    verdict: Verdict
    """The verdict for this workload at this concurrency."""
    fidelity: FidelityVerdict | None = None
    """Whether both variants gave the same answers."""
    speedup: Ratio | None = None
    """Inter-token latency, baseline over speculative."""
    tokens_per_step: float | None = None
    """Of the speculative variant."""
    acceptance_by_position: list[float] | None = None
    """The share of its steps that kept a first guess, a second, and so on, where the engine counts that."""


class BenchmarkStatus(Status):
    phase: BenchmarkPhase | None = None
    """Complete once a result is stored for the current spec and hashes, whatever its verdict."""
    progress: str | None = None
    """How far the run has come."""
    shared_hash: str | None = None
    """The pair's sharedHash that this status is about."""
    speculation_hash: str | None = None
    """The pair's speculationHash that this status is about."""
    verdict: Verdict | None = None
    """The overall verdict. It is withdrawn when the spec or a hash changes."""
    fidelity: FidelitySummary | None = None
    """Whether both variants gave the same answers, over all scenarios."""
    speedup: Ratio | None = None
    """The weighted speed-up in inter-token latency, at the highest concurrency."""
    scenarios: list[ScenarioSummary] = Field(default_factory=list)
    """The verdict for each workload and concurrency."""
    result: str | None = None
    """The ConfigMap that holds result.json."""
    completion_time: Timestamp | None = None
    """When the result was stored."""


class RunRecord(Stored):
    """`run.json`, stored beside `result.json`: what a run measured, and enough to rebuild the status."""

    format_version: int = 1
    benchmark: str
    number: int
    spec_hash: str
    shared_hash: str
    speculation_hash: str
    stored_at: str
    verdict: Verdict
    reason: str
    standing_verdict: Verdict | None = None
    """The last conclusive verdict on these hashes, which may be that of an earlier run."""
    conclusive: bool | None = None
    """Whether this run replaced the verdict in force. Release 0.1.0 did not say."""
    fidelity: FidelitySummary | None = None
    answers_differ: bool | None = None
    """This run or an earlier one on these hashes found Differs, and no sound run has followed it."""
    speedup: Ratio | None = None
    scenarios: list[ScenarioSummary] = Field(default_factory=list)
