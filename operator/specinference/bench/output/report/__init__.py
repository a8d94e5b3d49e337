"""HTML reports for people who decide: one file each, with no script and nothing to fetch."""

from specinference.bench.output.report.benchmark import PromptTexts, render_report
from specinference.bench.output.report.tuning import render_tuning_report

__all__ = ["PromptTexts", "render_report", "render_tuning_report"]
