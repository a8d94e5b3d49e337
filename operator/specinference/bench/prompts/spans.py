"""This module gathers the request that an OpenTelemetry span records in its `gen_ai` attributes."""

import re
from collections import defaultdict
from typing import Any

from specinference.bench.prompts.faults import FAILED_CALL, NO_MODEL_CALL, NO_TEXT_GENERATED, NoPromptError
from specinference.bench.prompts.fields import Record, as_object, by_bare_name
from specinference.bench.prompts.json_values import unpacked

_GENERATING = ("chat", "text_completion", "completion", "generate_content")
_PARAMETER = "gen_ai.request."
# Before the conventions had `gen_ai.input.messages`, each field of each turn was an attribute.
_TURN = re.compile(r"gen_ai\.prompt\.([0-9]{1,6})\.(.+)")
_CALL = re.compile(r"tool_calls\.([0-9]{1,6})\.(.+)")
_FUNCTION = re.compile(r"llm\.request\.functions\.([0-9]{1,6})\.(.+)")


class Span(Record):
    """A span is a record that was found inside an OTLP document, and so needs no other sign."""


def request_of(span: Record) -> Record:
    """Returns the request of a span whose keys are bare names, or raises NoPromptError."""
    attributes = _attributes(span.get("attributes"))
    events = unpacked(span.get("events"))
    for event in events if isinstance(events, list) else []:
        attributes = _attributes(as_object(event).get("attributes")) | attributes
    operation = attributes.get("gen_ai.operation.name") or attributes.get("llm.request.type")
    if "embed" in str(operation):
        raise NoPromptError(NO_TEXT_GENERATED)
    if operation not in (None, *_GENERATING) or not any(name.startswith("gen_ai.") for name in attributes):
        raise NoPromptError(NO_MODEL_CALL)
    status = by_bare_name(span.get("status"))
    if status.get("code", status.get("statuscode")) in (2, "STATUS_CODE_ERROR", "ERROR"):
        raise NoPromptError(FAILED_CALL)

    parameters = {
        name.removeprefix(_PARAMETER): v for name, v in attributes.items() if name.startswith(_PARAMETER)
    }
    if attributes.get("gen_ai.output.type") == "json":
        parameters.setdefault("response_format", {"type": "json_object"})
    return {
        **parameters,
        "input": attributes.get("gen_ai.input.messages")
        or attributes.get("gen_ai.prompt")
        or _turns(attributes),
        "system": _system(attributes.get("gen_ai.system_instructions")),
        "tools": attributes.get("gen_ai.tool.definitions") or _numbered(attributes, _FUNCTION),
    }


def _system(instructions: Any) -> Any:
    parts = unpacked(instructions)
    return parts if isinstance(parts, list) else instructions


def _turns(attributes: Record) -> list[Record]:
    return [turn | {"tool_calls": _numbered(turn, _CALL)} for turn in _numbered(attributes, _TURN)]


def _numbered(attributes: Record, pattern: re.Pattern[str]) -> list[Record]:
    """Returns the list of objects that attributes such as `x.0.role` and `x.1.role` spell out."""
    items: defaultdict[int, Record] = defaultdict(dict)
    for name, value in attributes.items():
        if found := pattern.fullmatch(name):
            items[int(found[1])][found[2]] = value
    return [items[number] for number in sorted(items)]


def _attributes(pairs: Any) -> Record:
    """Returns attributes as an object. OTLP lists them as pairs, and the SDKs' console exporters do not."""
    if not isinstance(pairs := unpacked(pairs), list):
        return as_object(pairs)
    return {str(pair.get("key")): _value(pair.get("value")) for pair in map(as_object, pairs)}


def _value(typed: Any) -> Any:
    kind, value = next(iter(by_bare_name(typed).items()), ("", None))
    if kind == "kvlistvalue":
        return _attributes(as_object(value).get("values"))
    if kind == "arrayvalue":
        values = as_object(value).get("values")
        return [_value(each) for each in values] if isinstance(values, list) else []
    if kind == "intvalue" and re.fullmatch(r"-?[0-9]{1,19}", str(value)):
        return int(str(value))  # OTLP writes it as a string
    return value
