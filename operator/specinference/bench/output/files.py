"""Writes a run's files into a folder, beside the raw records."""

from contextlib import suppress
from pathlib import Path

from specinference.api.errors import InputError
from specinference.api.results import BenchmarkResult
from specinference.bench.experiment import Experiment
from specinference.bench.output.llmperf import write_llmperf
from specinference.bench.output.report import render_report
from specinference.bench.records import RECORDS_FILE, read_prompt_texts, read_worst_pairs, remove_verdict
from specinference.bench.records import REPORT_FILE as REPORT_FILE
from specinference.bench.records import RESULT_FILE as RESULT_FILE

FILES = (RESULT_FILE, RECORDS_FILE, REPORT_FILE)


def write_outputs(folder: Path, result: BenchmarkResult, experiment: Experiment) -> None:
    """Writes all the files. If the disk refuses one, it leaves no verdict there, and raises InputError."""
    try:
        _write(folder, result, experiment)
    except OSError as error:
        with suppress(OSError):
            remove_verdict(folder)
            write_llmperf(folder / "llmperf", result, [])
        raise InputError(
            f"the files in {folder} could not be written ({error.strerror}), so it holds no result: "
            "make room there, or choose another folder"
        ) from None


def _write(folder: Path, result: BenchmarkResult, experiment: Experiment) -> None:
    if records := experiment.records:
        records.begin()
        if records.error:
            raise records.error
    (folder / RESULT_FILE).write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
    write_llmperf(folder / "llmperf", result, experiment.evidence)
    report = render_report(result, read_prompt_texts(result, folder), read_worst_pairs(result, folder))
    (folder / REPORT_FILE).write_text(report, encoding="utf-8")
