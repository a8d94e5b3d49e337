"""Runs one scenario a step at a time: first its warm-up, then block after block on both arms."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from specinference.api.profiles import Variant
from specinference.bench.judge.evidence import Block, Ending, Evidence, Pair, without_text
from specinference.bench.judge.verdicts import is_settled
from specinference.bench.load.arms import Arm, Turn
from specinference.bench.load.context import Request
from specinference.bench.load.watch import ForeignTrafficError
from specinference.bench.plan import Plan
from specinference.bench.records import Records, Use

_WARM_UPS_PER_WORKER = 2
_WARM_UP_TOKENS = 12
"""Enough to run prefill and several decode steps at the batch size. Whole replies would only cost time."""


@dataclass
class ScenarioRun:
    evidence: Evidence
    requests: Sequence[Request]
    temperature: float
    arms: Mapping[Variant, Arm]
    plan: Plan
    records: Records | None
    seconds: float = 0
    """Spent so far."""
    _warm: bool = field(default=False, init=False)

    async def step(self) -> None:
        """Runs the warm-up or a block. After a ForeignTrafficError, the same step can be tried again."""
        turns = self._block_turns() if self._warm else self._warm_up_turns()
        try:
            for turn in turns:
                await self.arms[turn.variant].take(turn, self.evidence.concurrency)
        except ForeignTrafficError:
            self.evidence.discarded += 1
            self._record(turns, "discarded")
            raise
        except asyncio.CancelledError:
            self._record(turns, "unpaired")
            self._keep_failures(turns)
            raise
        self._record(turns, "measured")
        if self._warm:
            self._keep_block(turns)
        else:
            self._end_warm_up(turns)

    def _warm_up_turns(self) -> list[Turn]:
        # The last prompts, which a scenario that stops early never measures.
        count, total = _WARM_UPS_PER_WORKER * self.evidence.concurrency, len(self.requests)
        requests = self._to_send([(-1, ~index % total) for index in range(count)], _WARM_UP_TOKENS)
        return [Turn(variant, requests) for variant in Variant]

    def _block_turns(self) -> list[Turn]:
        number = len(self.evidence.blocks)
        requests = self._to_send(self.evidence.schedule.block(number))
        # AB, BA, AB and so on, so that a slow drift favours neither.
        first = list(Variant)[(number + self._random("order").getrandbits(1)) % 2]
        return [Turn(variant, requests) for variant in (first, first.twin)]

    def _to_send(self, places: Sequence[tuple[int, int]], max_tokens: int | None = None) -> list[Request]:
        # Within a lap prompts share a salt, and so their system prompt, as they would in production.
        salt = secrets.token_hex(16) if all(arm.server.takes_cache_salt for arm in self.arms.values()) else ""
        requests = []
        for lap, index in places:
            request = self.requests[index]
            fields: dict[str, Any] = {"temperature": self.temperature}
            if max_tokens:
                fields["max_tokens"] = min(max_tokens, request.body["max_tokens"])
            if self.temperature:
                fields["seed"] = self._random(f"{lap}/{index}").getrandbits(31)
            if salt:
                fields["cache_salt"] = f"{salt}{lap}"
            requests.append(Request(request.prompt, request.body | fields))
        return requests

    def _random(self, purpose: str) -> Random:
        return Random(f"{self.plan.seed}/{self.evidence.workload}/{self.evidence.concurrency}/{purpose}")

    def _end_warm_up(self, turns: Sequence[Turn]) -> None:
        self._warm = True
        # A stray failure is forgiven here. If it is no stray, it comes again.
        if any(all(reply.error for reply in turn.replies.values()) for turn in turns):
            self._keep_failures(turns)
            self.evidence.ending = Ending.SETTLED

    def _keep_block(self, turns: Sequence[Turn]) -> None:
        baseline, speculative = sorted(turns, key=lambda turn: turn.variant is Variant.SPECULATIVE)
        pairs = [
            Pair.of(request.prompt.position, baseline.replies[index], speculative.replies[index])
            for index, request in enumerate(baseline.requests)
        ]
        seconds = {turn.variant: turn.seconds for turn in turns}
        activity = {turn.variant: turn.activity for turn in turns if turn.activity}
        self.evidence.blocks.append(Block(pairs, seconds, activity))
        self._note_errors(turns)
        if is_settled(self.evidence, self.plan.margin, self.plan.method):
            self.evidence.ending = Ending.SETTLED

    def _keep_failures(self, turns: Sequence[Turn]) -> None:
        self._note_errors(turns)
        self.evidence.unpaired += [
            (turn.variant, without_text(reply))
            for turn in turns
            for reply in turn.replies.values()
            if reply.error
        ]

    def _note_errors(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            if turn.variant not in self.evidence.first_errors and (
                error := turn.first_error(self.plan.api_key)
            ):
                self.evidence.first_errors[turn.variant] = error

    def _record(self, turns: Sequence[Turn], use: Use) -> None:
        if self.records:
            for turn in turns:
                self.records.add(self.evidence, turn, use if self._warm else "warm-up")
