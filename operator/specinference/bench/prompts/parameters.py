"""This module reads a request's limit and sampling fields, under the names of any API, into vLLM's.

Only the fields listed here are sent from a log, since its other keys may be anything, a credential too.
"""

import math
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from specinference.api.workloads import CONTROLLED_BODY_KEYS
from specinference.bench.prompts.faults import RecordError
from specinference.bench.prompts.fields import Record, as_object, bare_name
from specinference.bench.prompts.json_values import unpacked
from specinference.bench.prompts.notes import LeftOut, Omission
from specinference.bench.prompts.tools import to_tool_choice, to_tools


class Origin(Enum):
    """The origin of a record says how far its keys can be taken for the fields of a request."""

    DATA_SET = auto()
    TABLE = auto()
    LOG = auto()
    BATCH = auto()
    """A batch file's request is meant for the server as it stands, with fields that we do not know too."""


_TYPES: dict[Any, str] = {
    float: "top_p min_p typical_p frequency_penalty presence_penalty repetition_penalty length_penalty",
    int: "top_k top_logprobs thinking_token_budget truncate_prompt_tokens",
    bool: "logprobs parallel_tool_calls include_stop_str_in_output skip_special_tokens add_special_tokens "
    "spaces_between_special_tokens use_beam_search include_reasoning",
    str: "reasoning_effort guided_regex guided_grammar guided_whitespace_pattern guided_decoding_backend",
    list: "tools guided_choice stop_token_ids allowed_token_ids bad_words",
    dict: "logit_bias response_format structured_outputs chat_template_kwargs guided_json structural_tag",
    str | list: "stop",
    str | dict: "tool_choice",
}
SENT_FIELDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}
"""These fields are sent from any record, each with a value of its type."""

_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
_OTHER_LIMITS = ("max_new_tokens", "max_gen_len", "max_tokens_to_sample", "max_token_count", "output_length")
_CONTROLLED = ("best_of", "cache_salt", "ignore_eos", "min_tokens", "n", "seed")
_UNSUPPORTED = ("echo", "prediction", "previous_response_id", "suffix", "thinking", "web_search_options")
_GROUPS = (
    "additional_model_request_fields", "extra", "extra_body", "generation_config", "inference_config",
    "model_parameters", "output_config", "parameters", "sampling_params", "text_generation_config",
    "tool_config",
)  # fmt: skip
"""These hold further fields."""
_READ_ELSEWHERE = (
    "anthropic_version", "input", "inputtext", "inputs", "instructions", "messages", "model", "prompt",
    "stream", "stream_options", "system", "user",
)  # fmt: skip
_TRANSLATED = ("format", "function", "function_call", "functions", "reasoning", "temperature", "text")
_NAMES = {
    **{
        bare_name(name): name
        for names in (SENT_FIELDS, _LIMITS, _OTHER_LIMITS, _CONTROLLED, _UNSUPPORTED, _GROUPS, _TRANSLATED)
        for name in names
    },
    "stopsequences": "stop",
    "outputformat": "format",
}
_GATEWAY = re.compile(
    r"metadata|apibase|baseurl|secret|password|credential|litellm|proxy|^auth|^aws|(header|key)s?$|token$"
)
_EMPTY_CELLS = frozenset({"", "null", "nan", "n/a", "na", "-"})
_NO_LIMIT = _EMPTY_CELLS | {"none", "inf", "infinity"}
# Spreadsheets and pandas write 1000 as 1,000 or 1 000 or 1000.0. A limit is whole, so 1.000 can only be 1000.
_WHOLE_NUMBER = re.compile(r"([1-9][0-9]{0,2}(?:[\s,.'][0-9]{3}){1,2}|[1-9][0-9]{0,8})(?:[.,]00?)?")
_MAX_TEMPERATURE = 10


def read_parameters(request: Record, origin: Origin, left_out: LeftOut) -> tuple[int | None, Record]:
    """Returns a request's limit on the reply and its other fields. What is not sent goes in `left_out`."""
    known, passed = _sorted_fields(request, origin, left_out)
    if not known and not passed:
        return None, {}
    _note_unsent(known, left_out)
    fields = {}
    for name, value in {**_from_other_apis(known), **known}.items():
        if name not in SENT_FIELDS:
            continue
        if (typed := _typed(value, SENT_FIELDS[name], origin)) is None:
            left_out.add(Omission.MALFORMED, name)
        elif typed != []:
            fields[name] = typed
    return _token_limit(known), dict(sorted({**passed, **_with_chat_tools(fields, left_out)}.items()))


def known_fields(record: Record) -> Record:
    """Returns those fields of a record that `read_parameters` knows."""
    return {key: value for key, value in record.items() if bare_name(key) in _NAMES}


def _sorted_fields(request: Record, origin: Origin, left_out: LeftOut) -> tuple[Record, Record]:
    """Returns the fields that we know, by our names for them, and those that are passed on unread."""
    known, passed = {}, {}
    is_request = origin is Origin.LOG or ("model" in request and "messages" in request)
    for group, key, value in _flattened(request):
        if value in (None, "", []) or (origin is Origin.TABLE and str(value).lower() in _EMPTY_CELLS):
            continue
        name = _NAMES.get(bare_name(key))
        is_for_server = origin is Origin.BATCH or (origin is Origin.DATA_SET and group == "extra_body")
        if name and not (is_for_server and name in _UNSUPPORTED):
            known[name] = value
        elif is_for_server:
            if key not in (*CONTROLLED_BODY_KEYS, "system") and not _GATEWAY.search(bare_name(key)):
                passed[key] = value
        elif is_request and key.lower() not in _READ_ELSEWHERE and not _GATEWAY.search(bare_name(key)):
            left_out.add(Omission.UNKNOWN)
    return known, passed


def _flattened(fields: Record, group: str = "") -> Iterator[tuple[str, str, Any]]:
    """Yields every field with the name of the group that holds it. The outermost come last, and so win."""
    groups = {key: name for key in fields if (name := _NAMES.get(bare_name(key))) in _GROUPS}
    for key, name in groups.items():
        yield from _flattened(as_object(fields[key]), str(name))
    yield from ((group, key, value) for key, value in fields.items() if key not in groups)


def _note_unsent(known: Record, left_out: LeftOut) -> None:
    for name, value in known.items():
        if name in _CONTROLLED and value and not (name in ("n", "best_of") and str(value) == "1"):
            left_out.add(Omission.CONTROLLED, name)
        elif name in _UNSUPPORTED and value:
            left_out.add(Omission.UNSUPPORTED, name)
    temperature = _number(known.get("temperature"))
    if temperature is not None and 0 <= temperature <= _MAX_TEMPERATURE:
        left_out.temperature = temperature


def _from_other_apis(known: Record) -> Record:
    """Returns the fields that Responses, Anthropic and function-calling test sets have another form for."""
    fields: Record = {}
    functions = unpacked(known.get("functions", known.get("function")))
    functions = functions if isinstance(functions, list) else [functions]
    if any(isinstance(each, dict) and {"name", "parameters"} <= each.keys() for each in functions):
        fields["tools"] = functions
        if "function_call" in known:
            fields["tool_choice"] = known["function_call"]
    if isinstance(known.get("reasoning"), dict) and (effort := known["reasoning"].get("effort")):
        fields["reasoning_effort"] = effort
    form = known["text"].get("format") if isinstance(known.get("text"), dict) else known.get("format")
    if isinstance(form, dict) and form.get("type") == "json_schema":
        schema = {"name": "reply"} | {key: value for key, value in form.items() if key != "type"}
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif isinstance(form, dict) and form.get("type") == "json_object":
        fields["response_format"] = form
    return fields


def _typed(value: Any, kind: Any, origin: Origin) -> Any:
    """Returns the value as its field's type, or None. Tracers and tables write every value as text."""
    if kind in (float, int):
        number = _number(value)
        if number is None or kind is float:
            return number
        return int(number) if number == int(number) else None
    if kind is bool:
        return {"true": True, "false": False}.get(str(value).lower())
    if kind == str | list and isinstance(value, str):
        return _stop(value, origin)
    # Data sets for tool use describe their tools in a string, in prose or in a form of their own.
    if kind is dict or (kind is not str and origin in (Origin.LOG, Origin.TABLE)):
        value = unpacked(value)
    return value if isinstance(value, kind) else None


def _stop(text: str, origin: Origin) -> Any:
    """Reads `stop` from a string. That may be a list in JSON, or a stop string that only looks like JSON."""
    strings = unpacked(text) if origin in (Origin.LOG, Origin.TABLE) else None
    if isinstance(strings, list) and all(isinstance(each, str) for each in strings):
        return strings
    return None if origin is Origin.TABLE else text  # such a column is more often a time or a place


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        try:
            value = float(value.replace(",", "."))
        except ValueError:
            return None
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and abs(value) < math.inf else None


def _with_chat_tools(fields: Record, left_out: LeftOut) -> Record:
    if "tool_choice" in fields:
        fields = fields | to_tool_choice(fields["tool_choice"])
    if "tools" not in fields:
        return fields
    tools = to_tools(fields["tools"])
    if None in tools:
        left_out.add(Omission.TOOLS)
    if functions := [tool for tool in tools if tool]:
        return fields | {"tools": functions}
    return {name: value for name, value in fields.items() if name not in ("tools", "tool_choice")}


def _token_limit(known: Record) -> int | None:
    for name in (*_LIMITS, *_OTHER_LIMITS):
        if name not in known or (text := str(known[name]).strip().lower()) in _NO_LIMIT:
            continue
        if whole := _WHOLE_NUMBER.fullmatch(text):
            return int(re.sub(r"\D", "", whole[1]))
        if name in _LIMITS:  # the others may mean something else in a data set
            raise RecordError(f"'{name}' must be a whole number above 0, in plain digits")
    return None
