"""This module translates a conversation into the messages of OpenAI's chat API.

It reads the turns of that API and of Responses, Anthropic, Bedrock Converse, OpenTelemetry and ShareGPT.
They are told apart turn by turn, since gateways mix them.
"""

import json
from typing import Any

from specinference.bench.prompts.faults import NoPromptError, RecordError
from specinference.bench.prompts.fields import Record, as_object, normalised
from specinference.bench.prompts.json_values import unpacked
from specinference.bench.prompts.prompt import Message, text_of

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bing", "bard", "model", "ai", "bot"), "assistant"),
    **{role: role for role in ("system", "developer", "tool", "function")},
}
_TURN_FIELDS = ("name", "tool_calls", "tool_call_id", "function_call")
_CALLS = ("tool_use", "toolUse", "tool_call")
_RESULTS = ("tool_result", "toolResult", "tool_call_response")
_PRIVATE = ("thinking", "redacted_thinking", "reasoning", "reasoningContent", "cachePoint")
"""These parts are for the provider that wrote them, and are no text of the prompt."""
_NO_EQUIVALENT = ("document", "input_file", "server_tool_use", "blob", "uri")
_BAD_CONTENT = "a turn's content must be a string or a list of parts"
_ATTACHMENT = "a part that a chat request cannot hold, such as a document"


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def role_of(turn: Record) -> str | None:
    return _ROLES.get(str(turn.get("role", turn.get("from", turn.get("type")))).strip().lower())


def has_content(turn: Message) -> bool:
    parts = turn["content"] if isinstance(turn["content"], list) else []
    return bool(text_of(turn).strip()) or any(part.get("type", "text") != "text" for part in parts)


def system_of(record: Record) -> list[Message]:
    """Returns the system prompt that a record keeps beside its turns, as a list of none or one."""
    content = record.get("system") or record.get("system_prompt")
    if isinstance(content, list) or (isinstance(content, str) and content.strip()):
        return to_messages([{"role": "system", "content": content}])
    return []


def to_messages(turns: list[Any]) -> list[Message]:
    messages: list[Message] = []
    for value in turns:
        if not isinstance(value, dict):
            raise RecordError("every turn must be an object with a role and content")
        turn = normalised(value)
        kind = None if "role" in turn else turn.get("from", turn.get("type"))
        if kind == "function_call":
            _add_calls(messages, turn)
        elif kind in ("function_call_output", "observation"):
            output = turn.get("output", turn.get("value"))
            messages.append(_result(turn.get("call_id") or _last_call_id(messages), output))
        elif kind != "reasoning":
            messages += _split(turn)
    return messages


def _add_calls(messages: list[Message], item: Record) -> None:
    """Adds calls that Responses or ShareGPT lists as a turn of their own to the answer that made them."""
    listed = unpacked(item["value"]) if "value" in item else item
    if not messages or messages[-1]["role"] != "assistant":
        messages.append({"role": "assistant", "content": None})
    calls = messages[-1].setdefault("tool_calls", [])
    for call in listed if isinstance(listed, list) else [listed]:
        # ShareGPT has no ids. Mistral's chat template takes only those of nine letters or digits.
        calls.append(_call(item.get("call_id") or f"call{len(messages):03}{len(calls):02}", as_object(call)))


def _last_call_id(messages: list[Message]) -> Any:
    calls = messages[-1].get("tool_calls") if messages else None
    return calls[0].get("id") if calls else None


def _split(turn: Record) -> list[Message]:
    """Returns a turn as messages: each tool result in it becomes one of its own."""
    if (role := role_of(turn)) is None:
        raise RecordError("a turn's role is missing, or is not system, user, assistant or tool")
    content = turn.get("content", turn.get("value", turn.get("parts")))
    fields = {name: turn[name] for name in _TURN_FIELDS if unpacked(turn.get(name))}
    if "tool_calls" in fields:
        fields["tool_calls"] = _sendable_calls(unpacked(fields["tool_calls"]))
    if isinstance(content, str | None):
        return [{"role": role, "content": content, **fields}]
    if not isinstance(content, list):
        raise RecordError(_BAD_CONTENT)
    parts, calls, results = _sorted_parts(content)
    if results and not parts and not calls:
        return results
    if calls:
        fields["tool_calls"] = calls
    # One text is sent as a string, which every chat template takes, unless it came as a list in this API.
    is_native = len(parts) == len(content) and all(map(_is_native, content))
    return [*results, {"role": role, "content": parts if is_native else _plain(parts), **fields}]


def _is_native(part: Any) -> bool:
    return isinstance(part, str) or ("type" in part and "content" not in part)


def _plain(parts: list[Record]) -> Any:
    return parts[0]["text"] if len(parts) == 1 and parts[0]["type"] == "text" else parts or None


def _sorted_parts(content: list[Any]) -> tuple[list[Record], list[Record], list[Message]]:
    """Returns a turn's content, its tool calls and its tool results."""
    parts, calls, results = [], [], []
    for part in content:
        kind, block = _opened(part)
        if kind in _CALLS:
            calls.append(_call(block.get("id", block.get("toolUseId")), block))
        elif kind in _RESULTS:
            call_id = block.get("tool_use_id") or block.get("toolUseId") or block.get("id")
            output = block.get("content", block.get("response", block.get("result")))
            results.append(_result(call_id, output))
        elif kind not in _PRIVATE:
            parts.append(_part(kind, block))
    return parts, calls, results


def _opened(part: Any) -> tuple[Any, Record]:
    """Returns a part's kind and its fields. Converse names the kind by the part's only key."""
    if isinstance(part, str):
        return "text", {"type": "text", "text": part}
    if not isinstance(part, dict):
        raise RecordError(_BAD_CONTENT)
    if "type" in part:
        return part["type"], part
    if "text" in part or not part:
        return "text", {"type": "text", "text": part.get("text")}
    kind, block = next(iter(part.items()))
    if kind == "guardContent":
        return _opened(as_object(as_object(block).get("text")))
    if kind not in (*_CALLS, *_RESULTS, *_PRIVATE, "image"):
        raise NoPromptError(_ATTACHMENT)
    return kind, as_object(block)


def _part(kind: Any, block: Record) -> Record:
    if kind in ("input_text", "output_text") or (kind == "text" and "text" not in block):
        block = {"type": "text", "text": block.get("text", block.get("content"))}
    if block.get("type") == "text" and not isinstance(block["text"], str | None):
        raise RecordError(_BAD_CONTENT)
    if url := _image_url(kind, block):
        return {"type": "image_url", "image_url": {"url": url}}
    if kind in _NO_EQUIVALENT or kind == "input_image" or "source" in block or "type" not in block:
        raise NoPromptError(_ATTACHMENT)
    return block


def _image_url(kind: Any, block: Record) -> Any:
    if kind == "input_image":
        return block.get("image_url")
    if kind in ("uri", "blob") and block.get("modality") == "image":
        return block.get("uri") or f"data:{block.get('mime_type')};base64,{block.get('content')}"
    if kind != "image":
        return None
    source = as_object(block.get("source"))
    media_type = source.get("media_type") or f"image/{block.get('format')}"
    data = source.get("data") or source.get("bytes")
    return f"data:{media_type};base64,{data}" if data else source.get("url")


def _call(call_id: Any, call: Record) -> Record:
    if not isinstance(call.get("name"), str):
        raise RecordError("a tool call must be an object with the tool's name")
    arguments = call.get("arguments", call.get("input", call.get("args"))) or {}
    function = {"name": call["name"], "arguments": _as_text(arguments)}
    return {"id": call_id or "", "type": "function", "function": function}


def _sendable_calls(calls: Any) -> list[Record]:
    """Returns `tool_calls` with their arguments as JSON text. Tracers and data sets keep them as objects."""
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise RecordError("a turn's 'tool_calls' must be a list of objects")
    sendable = []
    for call in calls:
        function = as_object(call.get("function", call))
        is_ready = "name" not in function or (
            "function" in call and isinstance(function.get("arguments"), str)
        )
        sendable.append(call if is_ready else _call(call.get("id"), function))
    return sendable


def _result(call_id: Any, output: Any) -> Message:
    blocks = output if isinstance(output, list) else []
    if blocks and all(isinstance(block, dict) and _is_result_block(block) for block in blocks):
        output = "\n".join(_as_text(block.get("text", block.get("json"))) for block in blocks)
    return {"role": "tool", "content": _as_text(output), **({"tool_call_id": call_id} if call_id else {})}


def _is_result_block(block: Record) -> bool:
    if block.get("type") in ("image", "document", "input_image") or block.keys() in ({"image"}, {"document"}):
        raise NoPromptError(_ATTACHMENT)
    return block.keys() in ({"text"}, {"json"}) or block.get("type") in ("text", "input_text")


def _as_text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
