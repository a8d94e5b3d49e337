"""From one record, in any of the shapes that data sets use, to the request that it stands for."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from specinference.api.workloads import CONTROLLED_BODY_KEYS
from specinference.bench.prompts.faults import NoPromptError, RecordError
from specinference.bench.prompts.prompt import Message, Prompt, PromptFormat, text_of

Record = dict[str, Any]

PROMPT_FIELDS = (
    "prompt", "text", "question", "instruction", "prompts", "prompt_text", "user_prompt", "questions",
    "query", "input",
)  # fmt: skip
"""Where a row or a flat record keeps its prompt, in order of preference."""

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bing", "bard", "model", "ai", "bot"), "assistant"),
    **{role: role for role in ("system", "developer", "tool", "function")},
}
_TURN_FIELDS = ("name", "tool_calls", "tool_call_id", "function_call")
_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
_REQUEST_FIELDS = (
    "chat_template_kwargs", "parallel_tool_calls", "reasoning_effort", "response_format", "stop",
    "tool_choice", "tools",
)  # fmt: skip
"""What is sent from a record that is not a whole request, whose other keys may be anything."""

_NO_VALUE = frozenset({"", "none", "null", "nan", "n/a", "na", "-"})
# Spreadsheets and pandas write 1000 as 1,000 or 1 000 or 1000.0. A limit is whole, so 1.000 can only be 1000.
_WHOLE_NUMBER = re.compile(r"([1-9][0-9]{0,2}(?:[\s,.'][0-9]{3}){1,2}|[1-9][0-9]{0,8})(?:[.,]00?)?")


@lru_cache(maxsize=256)
def _short_field_name(name: str) -> str:
    return re.sub(r"[-\s]+", "_", name.strip().lstrip("#\ufeff").strip().casefold())


def field_name(name: str) -> str:
    """Returns a field's name in its normal form: `Max Tokens` and `max_tokens` name the same field."""
    return _short_field_name(name) if len(name) < 100 else name


def is_turn(value: Any) -> bool:
    if not isinstance(value, dict) or is_record(value, None):
        return False
    return {"role", "content"} <= value.keys() or {"from", "value"} <= value.keys()


def is_record(value: Any, column: str | None) -> bool:
    if not isinstance(value, dict):
        return False
    record = _normalised(value)
    if column:
        return field_name(column) in record
    has_flat_prompt = any(isinstance(record.get(name), str) for name in PROMPT_FIELDS)
    return has_flat_prompt or any(key in record for key in ("prompt", *_SHAPES))


def to_prompt(
    value: Any, position: int, column: str | None, multi_turn: bool = False
) -> tuple[PromptFormat, Prompt]:
    record = _as_record(value)
    shape, messages, request = _read(record, column)
    if multi_turn and shape is PromptFormat.SHAREGPT and messages:
        turns = _messages(record, "conversations" if record.get("conversations") else "conversation")
        messages = [*messages, *turns[turns.index(messages[-1]) + 1 :]]
    if not any(turn["role"] == "user" and _has_content(turn) for turn in messages):
        raise NoPromptError("no user text")
    is_whole_request = shape is PromptFormat.OPENAI_BATCH and "messages" in request
    names = request.keys() - CONTROLLED_BODY_KEYS if is_whole_request else _REQUEST_FIELDS
    extra = {name: request[name] for name in sorted(names) if request.get(name) not in (None, "", [])}
    if not is_whole_request and not isinstance(extra.get("tools", []), list):
        del extra["tools"]  # data sets for tool use describe them in prose, or in a form of their own
    return shape, Prompt(position, messages, _token_limit(request), extra)


def row_to_prompt(row: dict[str, str], position: int, column: str) -> Prompt:
    text = _alpaca_text(row) if column == "instruction" else row.get(column)
    if not text:
        raise NoPromptError("no user text")
    system = [] if column in ("system", "system_prompt") else _system(row)
    return Prompt(position, [*system, _user(text)], _token_limit(row))


def _as_record(value: Any) -> Record:
    if isinstance(value, str):
        return {"prompt": value}
    if isinstance(value, list):
        return {"messages": value}
    if isinstance(value, dict):
        return _normalised(value)
    if value is None:
        raise NoPromptError("no user text")
    raise RecordError("a record must be an object or a string")


def _normalised(record: Record) -> Record:
    return {field_name(key): value for key, value in record.items()}


def _read(record: Record, column: str | None) -> tuple[PromptFormat, list[Message], Record]:
    if column:
        if field_name(column) not in record:
            raise RecordError(f"the record has no key '{column}'")
        return PromptFormat.PROMPTS, _flat(record, field_name(column)), record
    if isinstance(record.get("body"), dict):
        return PromptFormat.OPENAI_BATCH, _batch(record), record["body"]
    for key, (shape, read) in _SHAPES.items():
        if record.get(key) is not None and not (key == "instruction" and record.get("prompt")):
            return shape, read(record, key), record
    for key in PROMPT_FIELDS:
        if record.get(key) is not None:
            return PromptFormat.PROMPTS, _flat(record, key), record
    if not record or any(key in record for key in (*_SHAPES, *PROMPT_FIELDS)):
        raise NoPromptError("no user text")
    raise RecordError(
        "the record has none of the keys prompt, messages, conversations, turns, instruction or body. "
        "Rename the key that holds the prompt, or choose it with --column"
    )


def _flat(record: Record, key: str) -> list[Message]:
    value = record[key]
    if isinstance(value, list) and value and all(isinstance(turn, dict) for turn in value):
        return _messages(record, key)
    return [*_system(record), _user(_string(record, key))]


def _messages(record: Record, key: str) -> list[Message]:
    """The whole conversation, but for the answer with which a fine-tuning file ends."""
    turns = [_turn(turn) for turn in _list(record, key)]
    while turns and turns[-1]["role"] == "assistant":
        turns.pop()
    return turns if turns and turns[0]["role"] == "system" else [*_system(record), *turns]


def _sharegpt(record: Record, key: str) -> list[Message]:
    """The first user turn. Answers before it are left out, since many chat templates refuse them."""
    system = _system(record)
    for raw in _list(record, key):
        if isinstance(raw, dict) and raw.get("from") in ("function_call", "observation"):
            continue
        turn = _turn(raw)
        if turn["role"] == "user":
            return [*system, turn]
        if turn["role"] == "system" and _has_content(turn):
            system = [turn]
    return []


def _spec_bench(record: Record, key: str) -> list[Message]:
    """The first turn: a follow-up would need the model's own answer."""
    turns = _list(record, key)
    if turns and isinstance(turns[0], dict):
        return [_user(_string(turns[0], "content"))]
    if turns and not isinstance(turns[0], str):
        raise RecordError("'turns' must be a list of strings")
    return [_user(text) for text in turns[:1]]


def _alpaca(record: Record, key: str) -> list[Message]:
    history: list[Message] = []
    for pair in _list(record, "history"):
        if not (isinstance(pair, list) and len(pair) == 2 and all(isinstance(text, str) for text in pair)):
            raise RecordError("'history' must be a list of [user, assistant] pairs of strings")
        history += [_user(pair[0]), {"role": "assistant", "content": pair[1]}]
    text = _alpaca_text(record)
    return [*_system(record), *history, _user(text)] if text else []


def _alpaca_text(record: Record) -> str:
    parts = (_string(record, "instruction"), _string(record, "input") or _string(record, "context"))
    return "\n\n".join(part for part in parts if part.strip())


def _batch(record: Record) -> list[Message]:
    body = record["body"]
    if "messages" in body:
        return _messages(body, "messages")
    if not _string(record, "url").rstrip("/").endswith(("completions", "responses")):
        raise NoPromptError("a request that generates no text, such as an embedding")
    key = "prompt" if "prompt" in body else "input"
    if isinstance(body.get(key), list) and len(body[key]) == 1 and isinstance(body[key][0], str):
        body = {**body, key: body[key][0]}
    return _flat({key: body.get(key), "system": body.get("instructions")}, key)


_SHAPES: dict[str, tuple[PromptFormat, Callable[[Record, str], list[Message]]]] = {
    "messages": (PromptFormat.MESSAGES, _messages),
    "conversations": (PromptFormat.SHAREGPT, _sharegpt),
    "conversation": (PromptFormat.SHAREGPT, _sharegpt),
    "turns": (PromptFormat.SPEC_BENCH, _spec_bench),
    "instruction": (PromptFormat.ALPACA, _alpaca),
}


def _turn(value: Any) -> Message:
    if not isinstance(value, dict):
        raise RecordError("every turn must be an object with a role and content")
    turn = _normalised(value)
    role = _ROLES.get(str(turn.get("role", turn.get("from"))).strip().lower())
    if role is None:
        raise RecordError("a turn's role is missing, or is not system, user, assistant or tool")
    content = turn.get("content", turn.get("value"))
    if isinstance(content, list):
        content = [_part(part) for part in content]
    elif not isinstance(content, str | None):
        raise RecordError("a turn's content must be a string or a list of parts")
    return {"role": role, "content": content, **{name: turn[name] for name in _TURN_FIELDS if turn.get(name)}}


def _part(part: Any) -> Record:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if not isinstance(part, dict):
        raise RecordError("a turn's content must be a string or a list of parts")
    # The Responses API has its own names for text.
    return (
        {"type": "text", "text": part.get("text")}
        if part.get("type") in ("input_text", "output_text")
        else part
    )


def _has_content(turn: Message) -> bool:
    parts = turn["content"] if isinstance(turn["content"], list) else []
    return bool(text_of(turn).strip()) or any(part.get("type", "text") != "text" for part in parts)


def _user(text: str) -> Message:
    return {"role": "user", "content": text}


def _system(record: Record) -> list[Message]:
    text = record.get("system") or record.get("system_prompt")
    if isinstance(text, list):
        return [{"role": "system", "content": [_part(part) for part in text]}]
    return [{"role": "system", "content": text}] if isinstance(text, str) and text.strip() else []


def _token_limit(request: Record) -> int | None:
    for name in _LIMIT_FIELDS:
        if (text := str(request.get(name)).strip().lower()) in _NO_VALUE:
            continue
        if not (whole := _WHOLE_NUMBER.fullmatch(text)):
            raise RecordError(f"'{name}' must be a whole number above 0, in plain digits")
        return int(re.sub(r"\D", "", whole[1]))
    return None


def _string(record: Record, key: str) -> str:
    value = record.get(key)
    if not isinstance(value, str | None):
        raise RecordError(f"'{key}' must be a string")
    return value or ""


def _list(record: Record, key: str) -> list[Any]:
    value = record.get(key)
    if not isinstance(value, list | None):
        raise RecordError(f"'{key}' must be a list")
    return value or []
