"""Writes a run's files into a folder, beside the raw records."""

from pathlib import Path

from specinference.api.results import BenchmarkResult
from specinference.bench.experiment import Experiment
from specinference.bench.output.llmperf import write_llmperf
from specinference.bench.output.report import render_report
from specinference.bench.records import RECORDS_FILE, read_prompt_texts

RESULT_FILE = "result.json"
REPORT_FILE = "report.html"
FILES = (RESULT_FILE, RECORDS_FILE, REPORT_FILE)


def write_outputs(folder: Path, result: BenchmarkResult, experiment: Experiment) -> None:
    # The result goes first: everything after it can fail and lose nothing that was measured.
    (folder / RESULT_FILE).write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if experiment.records:
        experiment.records.begin()
    write_llmperf(folder / "llmperf", result, experiment.evidence)
    report = render_report(result, read_prompt_texts(result, folder))
    (folder / REPORT_FILE).write_text(report, encoding="utf-8", errors="replace")
