"""Makes requests of prompts, and keeps them within the context: a step past its end can crash an engine."""

import asyncio
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from specinference.bench.load.servers import Server
from specinference.bench.prompts import Prompt

DEFAULT_MAX_TOKENS = 256
MIN_REPLY_TOKENS = 16
"""A prompt that leaves less room is dropped: so short a reply has no pace to measure."""
_TEMPLATE_TOKENS = 1024
"""More than a chat template adds of its own."""
_BYTES_PER_TOKEN = 3
_TOKENIZED_FIELDS = (
    "messages", "tools", "chat_template", "chat_template_kwargs", "add_generation_prompt",
    "add_special_tokens", "continue_final_message", "mm_processor_kwargs",
)  # fmt: skip
_TEMPLATE_ARGUMENTS = ("documents", "reasoning_effort")
"""vLLM hands these to the chat template too, but /tokenize has no fields for them."""
_TOKENIZING_AT_ONCE = 4


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    body: dict[str, Any]
    """The messages, max_tokens and the extra fields. The model and the sampling are the sender's to add."""


@dataclass(frozen=True)
class Fitted:
    requests: list[Request]
    clamped: int = 0
    dropped: int = 0


async def fit_to_context(
    server: Server,
    prompts: Sequence[Prompt],
    *,
    max_tokens: int | None = None,
    extra_body: dict[str, Any] | None = None,
    max_model_len: int | None = None,
    window: int = 0,
) -> Fitted:
    """Fits prompt, reply and window together into the context: by default, the one the server states."""
    context = max_model_len or server.max_model_len
    room = context - window if context else math.inf
    gate = asyncio.Semaphore(_TOKENIZING_AT_ONCE)

    async def fit(prompt: Prompt) -> tuple[Request | None, bool]:
        wanted = max_tokens or prompt.max_tokens or DEFAULT_MAX_TOKENS
        body = {**prompt.extra_body, **(extra_body or {}), "messages": prompt.messages}
        async with gate:
            allowed = await _allowed_tokens(server, body, wanted, room)
        if allowed < min(wanted, MIN_REPLY_TOKENS):
            return None, False
        return Request(prompt, {**body, "max_tokens": allowed}), allowed < wanted

    fitted = await asyncio.gather(*map(fit, prompts))
    requests = [request for request, _ in fitted if request]
    return Fitted(requests, sum(clamped for _, clamped in fitted), len(prompts) - len(requests))


async def _allowed_tokens(server: Server, body: dict[str, Any], wanted: int, room: float) -> int:
    text = _tokenize_request(body)
    size = len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))
    if size + _TEMPLATE_TOKENS + wanted <= room:  # a token is at least a byte
        return wanted
    tokens = await server.count_tokens(**text) or math.ceil(size / _BYTES_PER_TOKEN)
    return min(wanted, int(room) - tokens)


def _tokenize_request(body: dict[str, Any]) -> dict[str, Any]:
    """All of a chat request that bears on the length of its prompt."""
    text = {name: body[name] for name in _TOKENIZED_FIELDS if name in body}
    arguments = {name: body[name] for name in _TEMPLATE_ARGUMENTS if name in body}
    if effort := arguments.get("reasoning_effort"):  # recent releases derive this argument from it
        arguments["enable_thinking"] = effort != "none"
    if arguments and isinstance(own := text.get("chat_template_kwargs") or {}, dict):
        text["chat_template_kwargs"] = arguments | own
    return text
