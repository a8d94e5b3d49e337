"""`specinference report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specinference.api.errors import InputError
from specinference.cli.connection import KubeContext, Namespace, read_cluster

if TYPE_CHECKING:
    from specinference.api.base import Manifest
    from specinference.api.results import BenchmarkResult
    from specinference.api.tuning import TuningStatus
    from specinference.bench.output.report import PromptTexts
    from specinference.bench.records import PairKey, Replies
    from specinference.cluster.client import Client


def report(
    name: Annotated[
        str,
        typer.Argument(
            help="A benchmark or a tuning; if both have the name, specbench/NAME or spectune/NAME."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the HTML.")] = Path("report.html"),
    records: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A local copy of the run's artifacts, to quote its prompts from."),
    ] = None,
    namespace: Namespace = None,
    context: KubeContext = None,
) -> None:
    """Write the HTML report of a SpeculativeBenchmark or a SpeculativeTuning."""
    from specinference.api.tuning import TuningStatus
    from specinference.bench.output.report import render_report, render_tuning_report

    found = read_cluster(lambda client, namespace: _find(client, namespace, name), namespace, context)
    if isinstance(found, TuningStatus):
        page = render_tuning_report(name.rpartition("/")[2], found)
    else:
        page = render_report(found, *_texts(found, records))
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8")
    print(out)


async def _find(client: "Client", namespace: str, argument: str) -> "BenchmarkResult | TuningStatus":
    from specinference.api.kinds import Kind
    from specinference.api.resources import SpeculativeTuning

    prefix, _, name = argument.rpartition("/")
    kinds = {"specbench": Kind.BENCHMARK, "spectune": Kind.TUNING}
    candidates = [kind for short, kind in kinds.items() if prefix.lower() in ("", short, kind.kind.lower())]
    found = [
        resource for kind in candidates if name and (resource := await client.get(kind, namespace, name))
    ]
    if not found:
        raise InputError(
            f"the namespace {namespace} has no SpeculativeBenchmark or SpeculativeTuning {argument}: "
            "`kubectl get specbench,spectune` lists them"
        )
    if len(found) > 1:
        raise InputError(
            f"a benchmark and a tuning are both named {name}: say specbench/{name} or spectune/{name}"
        )
    if Kind.of(found[0]) is Kind.TUNING:
        return SpeculativeTuning.status_of(found[0])
    return await _latest_result(client, found[0])


async def _latest_result(client: "Client", benchmark: "Manifest") -> "BenchmarkResult":
    from pydantic import ValidationError

    from specinference.api.kinds import Kind
    from specinference.api.names import RESULT_KEY
    from specinference.api.results import BenchmarkResult
    from specinference.controller.common.verdicts import records_in, result_labels, result_name

    name, namespace = benchmark["metadata"]["name"], benchmark["metadata"]["namespace"]
    selector = ",".join(f"{label}={value}" for label, value in result_labels(name).items())
    stored = {
        found["metadata"]["name"]: found async for found in client.list(Kind.CONFIG_MAP, namespace, selector)
    }
    records = records_in(list(stored.values()))
    if not records:
        raise InputError(f"the benchmark {name} has no result yet: `specinference status {name}` says why")
    latest = result_name(records[-1])
    if latest != benchmark["status"].get("result"):
        print("note: this is the last stored result, and the settings have changed since", file=sys.stderr)
    try:
        return BenchmarkResult.model_validate_json(stored[latest]["data"][RESULT_KEY])
    except (KeyError, ValidationError):
        raise InputError(
            f"the ConfigMap {latest} is damaged, or of a newer release than this command"
        ) from None


def _texts(result: "BenchmarkResult", folder: Path | None) -> tuple["PromptTexts", "dict[PairKey, Replies]"]:
    from specinference.bench.records import read_prompt_texts, read_worst_pairs

    try:
        return read_prompt_texts(result, folder), read_worst_pairs(result, folder)
    except InputError:
        if folder:
            raise
        note = f"note: {result.artifacts} cannot be read from here, so prompts are not quoted; see --records"
        print(note, file=sys.stderr)
        return {}, {}
