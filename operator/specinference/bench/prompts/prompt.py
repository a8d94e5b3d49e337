"""What a prompt file is read into."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

Message = dict[str, Any]
"""One turn, as the chat completions API takes it."""

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class PromptFormat(StrEnum):
    AIPERF = "aiperf"
    ALPACA = "alpaca"
    BEDROCK = "bedrock"
    CSV = "csv"
    LANGFUSE = "langfuse"
    LITELLM = "litellm"
    MESSAGES = "messages"
    OPENAI_BATCH = "openai-batch"
    OPENTELEMETRY = "opentelemetry"
    PROMPTS = "prompts"
    SAGEMAKER = "sagemaker"
    SHAREGPT = "sharegpt"
    SPEC_BENCH = "spec-bench"
    TEXT = "text"


@dataclass(frozen=True)
class Prompt:
    position: int
    """Its place among the file's prompts, from 1. A stored result names it by this."""
    messages: list[Message]
    max_tokens: int | None = None
    """The record's own limit on the reply."""
    extra_body: dict[str, Any] = field(default_factory=dict)
    """Other request fields of the record, such as tools or top_p. Never one that the experiment controls."""

    @cached_property
    def key(self) -> str:
        """Hashes the text put before the model. Prompts with the same text are one unit of evidence."""
        content = _canonical([self.messages, self.extra_body.get("tools")])
        return hashlib.sha256(content.encode()).hexdigest()[:32]

    @property
    def text(self) -> str:
        """The last user turn, by which a person would recognise the prompt."""
        return next((text_of(turn) for turn in reversed(self.messages) if turn["role"] == "user"), "")

    def turns(self) -> list[list[Message]]:
        """Returns the messages of each request of the conversation, in order. The last is `messages`."""
        roles = [turn["role"] for turn in self.messages]
        asked = roles.index("user") if "user" in roles else len(roles)
        # Assistant turns in a row are one answer, such as a remark and then a tool call.
        answers = (at for at in range(asked + 1, len(roles)) if roles[at] == "assistant" != roles[at - 1])
        return [*(self.messages[:at] for at in answers), self.messages]


@dataclass(frozen=True)
class PromptSet:
    format: PromptFormat
    total: int
    """How many prompts the file holds, repeats included."""
    prompts: list[Prompt]
    """The sample, shuffled. It is never empty, and no two of its prompts share a key."""
    digest: str
    """Of every prompt in the file, in order. How the file was saved, and the sampling, do not change it."""
    notes: list[str]
    """What the user should know about how the file was read, such as records that were skipped."""


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
