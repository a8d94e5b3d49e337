"""`specinference check`, and the Job that runs the same checks for the operator."""

import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specinference.api.errors import InputError
from specinference.api.job_reasons import JobReason
from specinference.cli.job_output import run_job

if TYPE_CHECKING:
    from specinference.api.inference import InferenceSpec
    from specinference.api.jobs import Finding, PreflightResult
    from specinference.models.prompt_lengths import Conversation
    from specinference.models.requests import Demands

Claims = dict[str, Path]


def check(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="YAML with SpeculativeInferences; - is standard input.")
    ],
    pvc: Annotated[
        list[str] | None,
        typer.Option(metavar="CLAIM=DIR", help="The folder that stands for a claim. Repeats."),
    ] = None,
    prompts: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Prompts to test against the context. Repeats.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON value.")] = False,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column, JSON key or dotted path of the prompts.")
    ] = None,
) -> None:
    """Check models, tokenizers, context and memory before any device is requested."""
    from specinference.api.resources import read_inferences

    inferences, claims = read_inferences(file), _claims(pvc or [])
    results = [(each.name, _check_one(each.spec, claims, prompts or [], column)) for each in inferences]
    print(_as_json(results) if as_json else "\n".join(_as_lines(results)))
    if not all(result.passed for _, result in results):
        raise typer.Exit(1)


def preflight(plan: str) -> None:
    """Check a pair of models, and pin their revisions."""
    from specinference.api.jobs import PreflightPlan
    from specinference.models import preflight

    run_job(lambda _: preflight.preflight(PreflightPlan.model_validate_json(plan)))


def _claims(arguments: list[str]) -> Claims:
    claims = {}
    for argument in arguments:
        claim, _, folder = argument.partition("=")
        if not (claim and folder):
            raise InputError(f"--pvc {argument}: write it as CLAIM=DIR, such as models=/mnt/models")
        claims[claim] = Path(folder).expanduser()
        if not claims[claim].is_dir():
            raise InputError(f"--pvc {argument}: {folder} is not a folder")
    return claims


def _check_one(
    spec: "InferenceSpec", claims: Claims, prompt_files: list[str], column: str | None
) -> "PreflightResult":
    from specinference.api import references
    from specinference.api.jobs import PreflightPlan
    from specinference.models.checks import check_spec
    from specinference.models.preflight import preflight

    for model in map(references.parse, filter(None, (spec.model, spec.speculation.draft_model))):
        if isinstance(model, references.ClaimRef) and model.claim not in claims and not model.mount.is_dir():
            raise InputError(f"{model} is on a claim: say where its files are, with --pvc {model.claim}=DIR")
    result = preflight(PreflightPlan.of(spec), claims)
    findings = [*result.findings, *_check_prompts(spec, claims, prompt_files, column), *check_spec(spec)]
    findings.sort(key=lambda finding: finding.severity != "Error")
    passed = all(finding.severity != "Error" for finding in findings)
    return result.model_copy(update={"findings": findings, "passed": passed})


def _check_prompts(
    spec: "InferenceSpec", claims: Claims, prompt_files: list[str], column: str | None
) -> Iterator["Finding"]:
    if not prompt_files:
        return
    from specinference.models.config import read_config
    from specinference.models.findings import warning
    from specinference.models.prompt_lengths import TokenCounter, check_prompts
    from specinference.models.requests import Demands, check_demands
    from specinference.models.stored import open_model
    from specinference.models.vocabulary import has_its_own_chat_format

    counter, needs_tool_parser = None, True
    try:
        model = open_model(spec.model, claims)
        needs_tool_parser = not has_its_own_chat_format(model, read_config(model))
        counter = TokenCounter(model)
    except InputError as error:
        yield warning(JobReason.PROMPTS_UNCHECKED, f"the prompts were not counted: {error}")
    for name in prompt_files:
        demands = Demands()
        conversations = _conversations(name, column, claims, demands)
        if counter:
            yield from check_prompts(spec, counter, name, conversations)
        else:
            deque(conversations, maxlen=0)
        yield from check_demands(spec, name, demands, needs_tool_parser=needs_tool_parser)


def _conversations(
    argument: str, column: str | None, claims: Claims, demands: "Demands"
) -> Iterator["Conversation"]:
    """Reads a file once, since it may be a pipe, and counts its demands on the way."""
    from specinference.api.references import ClaimRef
    from specinference.bench.load.context import DEFAULT_MAX_TOKENS
    from specinference.bench.prompts import parse_source, read_prompts
    from specinference.bench.prompts.prompt import text_of
    from specinference.models.prompt_lengths import Conversation

    source = parse_source(argument)
    if isinstance(source, ClaimRef) and source.claim in claims:
        source = claims[source.claim] / source.path
    with read_prompts(source, column=column) as prompts:
        for prompt in prompts:
            demands.add(prompt.extra_body)
            messages = [{**message, "content": text_of(message)} for message in prompt.messages]
            reply_tokens = prompt.max_tokens or DEFAULT_MAX_TOKENS
            yield Conversation(prompt.position, messages, reply_tokens, prompt.extra_body.get("tools"))


def _as_json(results: list[tuple[str, "PreflightResult"]]) -> str:
    return json.dumps(
        {
            "passed": all(result.passed for _, result in results),
            "findings": [
                {**finding.dump(), "inference": name}
                for name, result in results
                for finding in result.findings
            ],
            "commits": {model: commit for _, result in results for model, commit in result.commits.items()},
        }
    )


def _as_lines(results: list[tuple[str, "PreflightResult"]]) -> Iterator[str]:
    for name, result in results:
        yield f"{name}: {'passed' if result.passed else 'failed'}"
        yield from (f"  {each.severity} {each.reason}: {each.message}" for each in result.findings)
        yield from (f"  {model} is at commit {commit}" for model, commit in result.commits.items())
