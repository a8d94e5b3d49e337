"""`requests.jsonl`, the raw records: the only place where a run keeps prompts and replies."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from specinference.api import references
from specinference.api.references import ClaimRef, S3Ref
from specinference.api.results import BenchmarkResult
from specinference.bench.judge.evidence import Evidence
from specinference.bench.load.arms import Turn
from specinference.bench.load.context import Request
from specinference.bench.load.replies import Reply
from specinference.storage.files import Location, open_file

RECORDS_FILE = "requests.jsonl"

Use = Literal["measured", "warm-up", "discarded", "unpaired"]


class Records:
    """This writes the raw record of each request as the run goes.

    An earlier run's file stays until this one has something to write.
    """

    def __init__(self, folder: Path, key: str | None = None) -> None:
        self._path = folder / RECORDS_FILE
        self._key = key
        self._begun = False

    def add(self, evidence: Evidence, turn: Turn, use: Use) -> None:
        where = {
            "workload": evidence.workload,
            "concurrency": evidence.concurrency,
            "block": None if use == "warm-up" else len(evidence.blocks) + 1,
            "variant": turn.variant,
            "use": use,
        }
        self.begin()
        with self._path.open("a", encoding="utf-8") as file:
            for index, reply in sorted(turn.replies.items()):
                if reply.error or use != "warm-up":
                    file.write(json.dumps(where | self._record(turn.requests[index], reply)) + "\n")

    def begin(self) -> None:
        if not self._begun:
            self._path.write_bytes(b"")
            self._begun = True

    def _record(self, request: Request, reply: Reply) -> dict[str, Any]:
        message = str(reply.error).replace(self._key, "[key]") if self._key else str(reply.error)
        times = {"ttftMs": reply.ttft, "itlMs": reply.itl, "e2eMs": reply.e2e}
        return {
            "position": request.prompt.position,
            "maxTokens": request.body["max_tokens"],
            "error": {"code": reply.error.code, "message": message} if reply.error else None,
            **{name: seconds and round(1000 * seconds, 4) for name, seconds in times.items()},
            "promptTokens": reply.prompt_tokens,
            "outputTokens": reply.tokens,
            "chunks": reply.chunks,
            "finishReason": reply.finish_reason,
            "prompt": request.prompt.text,
            "reasoning": reply.reasoning,
            "reply": reply.content,
            "toolCalls": reply.tool_calls,
        }


def read_prompt_texts(result: BenchmarkResult, folder: Path | None = None) -> dict[tuple[str, int], str]:
    """The prompts that the result names, by workload and position.

    They are read from `folder`, or else from where the result says. Raises InputError if that cannot be read.
    """
    wanted = {
        (scenario.workload, gain.position)
        for scenario in result.scenarios
        for gain in (*scenario.gained_most, *scenario.gained_least)
    }
    if folder:
        return _read(folder / RECORDS_FILE, wanted)
    return _read(artifact(result.artifacts, RECORDS_FILE), wanted) if result.artifacts else {}


def artifact(folder: str, name: str) -> Location:
    """A file in a folder that is a reference or a local path."""
    path = f"{folder.rstrip('/')}/{name}"
    reference = references.parse(path, (S3Ref, ClaimRef)) if "://" in folder else None
    return reference if isinstance(reference, S3Ref | ClaimRef) else Path(path)


def _read(location: Location, wanted: Collection[tuple[str, int]]) -> dict[tuple[str, int], str]:
    texts: dict[tuple[str, int], str] = {}
    with open_file(location) as file:
        for line in file.stream:
            try:
                record = json.loads(line)
                if (key := (record["workload"], record["position"])) in wanted:
                    texts[key] = str(record["prompt"])
            except (ValueError, LookupError, TypeError):
                continue  # a run that was killed leaves half a line
            if len(texts) == len(wanted):
                break
    return texts
