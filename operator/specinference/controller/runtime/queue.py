"""The work queue merges duplicates, hands a key to one worker at a time, and backs off for each key."""

import asyncio
import math
import random
import time
from collections.abc import Hashable
from typing import Generic, TypeVar

KeyT = TypeVar("KeyT", bound=Hashable)

_FIRST_BACKOFF_SECONDS = 0.5


class WorkQueue(Generic[KeyT]):
    def __init__(self, max_backoff: float = 30) -> None:
        self._max_backoff = max_backoff
        self._ready: asyncio.Queue[KeyT] = asyncio.Queue()
        self._wanted: set[KeyT] = set()
        self._started: dict[KeyT, float] = {}
        self._timers: dict[KeyT, asyncio.TimerHandle] = {}
        self._failures: dict[KeyT, int] = {}
        self._idle: dict[KeyT, asyncio.Event] = {}

    def __len__(self) -> int:
        return len(self._wanted)

    def keys(self) -> list[KeyT]:
        return list(self._wanted)

    def add(self, key: KeyT) -> None:
        """Queues the key. One that is being worked on comes up again when that work is done."""
        if key not in self._wanted:
            self._wanted.add(key)
            if key not in self._started:
                self._ready.put_nowait(key)

    async def take(self) -> KeyT:
        key = await self._ready.get()
        self._wanted.remove(key)
        self._started[key] = time.monotonic()
        if timer := self._timers.pop(key, None):
            timer.cancel()
        return key

    def done(self, key: KeyT, again_in: float | None) -> None:
        self._failures.pop(key, None)
        self._release(key, again_in)

    def failed(self, key: KeyT, again_in: float | None = None) -> None:
        """Queues the key after its backoff, or after `again_in` seconds if that is sooner."""
        self._failures[key] = failures = min(self._failures.get(key, 0) + 1, 32)
        backoff = min(_FIRST_BACKOFF_SECONDS * 2 ** (failures - 1), self._max_backoff)
        self._release(key, min(jittered(backoff), math.inf if again_in is None else again_in))

    async def wait_until_idle(self, key: KeyT) -> None:
        """Returns when the key is neither queued nor being worked on."""
        if key in self._wanted or key in self._started:
            await self._idle.setdefault(key, asyncio.Event()).wait()

    def longest_running_seconds(self) -> float:
        now = time.monotonic()
        return now - min(self._started.values(), default=now)

    def _release(self, key: KeyT, again_in: float | None) -> None:
        del self._started[key]
        if key in self._wanted:
            self._ready.put_nowait(key)
            return
        if idle := self._idle.pop(key, None):
            idle.set()
        if again_in is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(again_in, self.add, key)


def jittered(seconds: float) -> float:
    return seconds * random.uniform(0.8, 1.2)
