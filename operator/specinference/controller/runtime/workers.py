"""A pool of workers takes resources off one queue. Work that must not wait for other work has its own."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from specinference.cluster.client import ApiError
from specinference.controller.runtime.cache import Key
from specinference.controller.runtime.queue import WorkQueue

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Requeue:
    """A requeue says when a resource is due again, even if nothing that it read has changed."""

    after: float | None = None
    has_failed: bool = False
    """Then it is also due after a backoff, which grows with each failure in a row."""


async def run_workers(queue: WorkQueue[Key], work: Callable[[Key], Awaitable[Requeue]], count: int) -> None:
    """Runs until it is cancelled. Work mostly waits for the server, so `count` caps the open requests."""
    async with asyncio.TaskGroup() as tasks:
        for _ in range(count):
            tasks.create_task(_worker(queue, work))


async def _worker(queue: WorkQueue[Key], work: Callable[[Key], Awaitable[Requeue]]) -> None:
    while True:
        key = await queue.take()
        try:
            requeue = await work(key)
        except Exception as error:
            log_failure(key, error)
            requeue = Requeue(has_failed=True)
        (queue.failed if requeue.has_failed else queue.done)(key, requeue.after)
        await asyncio.sleep(0)  # work that sends nothing never yields, and would starve the watches


def log_failure(key: Key, error: Exception) -> None:
    # The server's refusal says it all; anything else is our fault, and needs its traceback.
    trace = None if isinstance(error, ApiError) else error
    log.warning("%s: the reconcile failed: %s", key, error, exc_info=trace)
