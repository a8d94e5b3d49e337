"""This module takes the request out of a log's record. What the request means is for `shapes` to say.

An envelope is recognised by its keys, which are bare names here: exports differ in camelCase and snake_case.
"""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from specinference.bench.prompts import spans
from specinference.bench.prompts.faults import FAILED_CALL, NO_MODEL_CALL, NO_TEXT_GENERATED, NoPromptError
from specinference.bench.prompts.fields import Record, as_object, by_bare_name
from specinference.bench.prompts.json_values import unpacked
from specinference.bench.prompts.prompt import PromptFormat

_NOT_GENERATING = re.compile(r"(?i)embed|rerank|image|canvas|diffusion|speech|transcri|moderat|counttokens")
_TRACE_SIGNS = ("bookmarked", "htmlpath")
_LITELLM_CALLS = re.compile(r"completion|responses|messages|embedding")
_OBSERVATIONS = (
    "GENERATION", "SPAN", "EVENT", "EMBEDDING", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR",
    "GUARDRAIL",
)  # fmt: skip


@dataclass(frozen=True)
class Envelope:
    """An envelope is the way in which one gateway or tracer wraps the requests that it logs."""

    format: PromptFormat
    signs: tuple[str, ...]
    """A record has one of these keys. It spares most records the test below."""
    fits: Callable[[Record], bool]
    open: Callable[[Record], list[Record]]
    """Returns the record's requests, in the order of their conversation, or raises NoPromptError."""
    places: tuple[str, ...] = ()
    """A column that names one of these asks for what the envelope gives anyway."""


def find_envelope(record: Record) -> Envelope | None:
    if isinstance(record, spans.Span):
        return _OPENTELEMETRY
    log = by_bare_name(record)
    if _SIGNS.isdisjoint(log):
        return None
    return next((each for each in _ENVELOPES if _has(log, *each.signs) and each.fits(log)), None)


def _has(log: Record, *keys: str) -> bool:
    return not log.keys().isdisjoint(keys)


def _request(body: Any) -> Record:
    """Returns a logged body as a request. Some logs keep only its conversation, or its text."""
    value = unpacked(body)
    if isinstance(value, dict) and "role" in value:
        return {"input": [value]}
    return value if isinstance(value, dict) else {"input": body}


def _is_langfuse(log: Record) -> bool:
    if str(log.get("type")).upper() in _OBSERVATIONS and "traceid" in log:
        return _has(log, "input", "starttime")
    return "input" in log and (
        log.get("type") in _OBSERVATIONS or _has(log, "modelparameters", *_TRACE_SIGNS)
    )


def _langfuse(log: Record) -> list[Record]:
    kind = str(log.get("type") or "GENERATION").upper()  # a trace has no type
    if kind == "EMBEDDING" or "embed" in str(log.get("providedmodelname") or log.get("model")):
        raise NoPromptError(NO_TEXT_GENERATED)
    if kind != "GENERATION":
        raise NoPromptError(NO_MODEL_CALL)
    if log.get("level") == "ERROR":
        raise NoPromptError(FAILED_CALL)
    request = _request(unpacked(log.get("input")))
    if isinstance(turns := request.get("input"), list) and (tools := list(filter(_holds_a_tool, turns))):
        request = {
            "input": [turn for turn in turns if turn not in tools],
            "tools": [each["content"] for each in tools],
        }
    return [as_object(log.get("modelparameters")) | request]


def _holds_a_tool(turn: Any) -> bool:
    """Tells whether a turn is a tool's definition, which Langfuse's LangChain handler lists among them."""
    content = turn.get("content") if isinstance(turn, dict) and turn.get("role") == "tool" else None
    return isinstance(content, dict) and _has(content, "function", "input_schema", "parameters")


def _is_litellm(log: Record) -> bool:
    is_call = "messages" in log and bool(_LITELLM_CALLS.search(str(log.get("calltype"))))
    return is_call or _has(log, "proxyserverrequest", "modelparameters", "spend", "responsecost")


def _litellm(log: Record) -> list[Record]:
    if _NOT_GENERATING.search(str(log.get("calltype"))):
        raise NoPromptError(NO_TEXT_GENERATED)
    if "failure" in (log.get("status"), as_object(log.get("metadata")).get("status")):
        raise NoPromptError(FAILED_CALL)
    request = as_object(log.get("proxyserverrequest"))
    request = as_object(request.get("body")) or request
    request = request or as_object(log.get("modelparameters")) | _request(log.get("messages"))
    text = str([request.get(key) for key in ("messages", "input", "prompt", "system", "tools")])
    if "(litellm_truncated" in text:
        raise NoPromptError("a prompt that LiteLLM cut short (raise its MAX_STRING_LENGTH_PROMPT_IN_DB)")
    if "'redacted-by-litellm'" in text:
        raise NoPromptError("a prompt that LiteLLM redacted")
    return [request]


def _is_bedrock(log: Record) -> bool:
    has_body = _has(by_bare_name(log.get("input")), "inputbodyjson", "inputbodys3path")
    return has_body or log.get("schematype") == "ModelInvocationLog"


def _bedrock(log: Record) -> list[Record]:
    if _NOT_GENERATING.search(f"{log.get('modelid')} {log.get('operation')}"):
        raise NoPromptError(NO_TEXT_GENERATED)
    if log.get("errorcode"):
        raise NoPromptError(FAILED_CALL)
    logged = by_bare_name(log.get("input"))
    if logged.get("inputbodys3path") and not logged.get("inputbodyjson"):
        raise NoPromptError("a body that Bedrock stored apart, in S3")
    return [_request(logged.get("inputbodyjson"))]


def _sagemaker(log: Record) -> list[Record]:
    captured = by_bare_name(by_bare_name(log["capturedata"]).get("endpointinput"))
    data = captured.get("data")
    if str(captured.get("encoding")).upper() == "BASE64" and isinstance(data, str):
        try:
            data = base64.b64decode(data).decode("utf-8-sig")
        except ValueError:
            raise NoPromptError("a body that is not text in base64") from None
    return [_request(data)]


def _is_span(log: Record) -> bool:
    attributes = unpacked(log.get("attributes"))
    return "starttimeunixnano" in log or (isinstance(attributes, list | dict) and _has(log, "kind"))


_OPENTELEMETRY = Envelope(
    PromptFormat.OPENTELEMETRY, ("spanid", "context"), _is_span, lambda log: [spans.request_of(log)]
)
_ENVELOPES = (
    Envelope(
        PromptFormat.LITELLM,
        ("calltype", "proxyserverrequest"),
        _is_litellm,
        _litellm,
        ("messages", "proxy_server_request"),
    ),
    Envelope(
        PromptFormat.LANGFUSE,
        ("traceid", "projectid", "starttime", "modelparameters", *_TRACE_SIGNS),
        _is_langfuse,
        _langfuse,
        ("input",),
    ),
    Envelope(
        PromptFormat.BEDROCK,
        ("schematype", "modelid"),
        _is_bedrock,
        _bedrock,
        ("input", "input.inputBodyJson"),
    ),
    Envelope(
        PromptFormat.SAGEMAKER,
        ("capturedata",),
        lambda _: True,
        _sagemaker,
        ("captureData", "captureData.endpointInput.data"),
    ),
    Envelope(
        PromptFormat.AIPERF,
        ("payloads",),
        lambda log: isinstance(log["payloads"], list) and "sessionid" in log,
        lambda log: [_request(payload) for payload in log["payloads"] or [None]],
        ("payloads",),
    ),
    _OPENTELEMETRY,
)
_SIGNS = frozenset(sign for envelope in _ENVELOPES for sign in envelope.signs)
