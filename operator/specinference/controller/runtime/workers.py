"""The workers that take resources off the queue, and the resync that keeps the store honest."""

import asyncio
import logging
import random
import time
from contextlib import suppress
from typing import NamedTuple

from specinference.api.base import Manifest
from specinference.api.kinds import Kind
from specinference.api.names import MANAGED_BY_LABEL, MANAGER
from specinference.cluster.client import ApiError, Client
from specinference.controller.common import metrics
from specinference.controller.common.context import Settings
from specinference.controller.common.reconciler import Passes
from specinference.controller.runtime.cache import Cache, Key
from specinference.controller.runtime.queue import WorkQueue

log = logging.getLogger(__name__)

WATCHED = {
    **dict.fromkeys((Kind.INFERENCE, Kind.BENCHMARK, Kind.TUNING), ""),
    **dict.fromkeys(
        (Kind.DEPLOYMENT, Kind.SERVICE, Kind.CONFIG_MAP, Kind.JOB, Kind.POD), f"{MANAGED_BY_LABEL}={MANAGER}"
    ),
}
"""Each kind with its label selector. The server does the filtering, so other teams' pods cost us nothing."""

_WORKERS = 24
"""A pass mostly waits for the server, one request at a time. So this also caps our requests in flight."""
_RESYNC_SECONDS = 300
_RELIST_RETRY_SECONDS = 3
_HEARTBEAT_SECONDS = 5


class Scope(NamedTuple):
    """What one watch covers."""

    kind: Kind
    namespace: str | None


class Loop:
    def __init__(self, settings: Settings, client: Client) -> None:
        self._settings = settings
        self._client = client
        self._queue: WorkQueue[Key] = WorkQueue()
        self._store = Cache(wake=self._queue.add)
        self._passes = Passes(settings, client, self._store)
        self.scopes = [Scope(kind, name) for kind in WATCHED for name in settings.namespaces or (None,)]
        self._gaps = {scope: asyncio.Event() for scope in self.scopes}
        self._filled = {scope: asyncio.Event() for scope in self.scopes}
        self._started_at = time.monotonic()
        metrics.QUEUE_DEPTH.set_function(self._queue.__len__)

    def observe(self, event_type: str | None, manifest: Manifest) -> None:
        if event_type == "DELETED":
            self._store.remove(manifest)
        else:
            self._store.put(manifest)

    def note_new_watch(self, scope: Scope) -> None:
        """It reports all from now on, and nothing of what was deleted before."""
        self._gaps[scope].set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for scope in self.scopes:
                tasks.create_task(self._resync(scope))
            # An earlier pass would take a child that it cannot see yet for missing.
            for filled in self._filled.values():
                await filled.wait()
            log.info("watching %s", ", ".join(self._settings.namespaces) or "all namespaces")
            for routine in (self._beat, *[self._work] * _WORKERS):
                tasks.create_task(routine())

    def stall(self) -> str | None:
        """Why only a restart will help, if that is so."""
        limit = self._settings.stall_seconds
        if self._queue.longest_running_seconds() > limit:
            return f"a pass has been running for over {limit} s"
        unseen = [scope.kind for scope, filled in self._filled.items() if not filled.is_set()]
        if unseen and time.monotonic() - self._started_at > limit:
            return f"the watch on {unseen[0].plural} has not begun in {limit} s"
        return None

    async def _work(self) -> None:
        while True:
            key = await self._queue.take()
            try:
                with metrics.DURATION.labels(key.kind).time():
                    again_in = await self._passes.run(key)
            except Exception as error:
                # The server's refusal says it all; anything else is our fault, and needs its traceback.
                log.warning("%s: the pass failed: %s", key, error, exc_info=not isinstance(error, ApiError))
                metrics.RECONCILES.labels(key.kind, "error").inc()
                self._queue.failed(key)
            else:
                metrics.RECONCILES.labels(key.kind, "ok").inc()
                resync = _jittered(_RESYNC_SECONDS) if self._store.holds(key) else None
                self._queue.done(key, resync if again_in is None else again_in)
            await asyncio.sleep(0)  # a pass that sends nothing never yields, and would starve the watches

    async def _resync(self, scope: Scope) -> None:
        gap = self._gaps[scope]
        await gap.wait()
        while True:
            gap.clear()
            try:
                await self._store.refill(*scope, self._client.pages(*scope, WATCHED[scope.kind]))
            except ApiError as error:
                log.warning("cannot list %s: %s", scope.kind.plural, error)
                await asyncio.sleep(_jittered(_RELIST_RETRY_SECONDS))
                continue
            self._filled[scope].set()
            with suppress(TimeoutError):
                async with asyncio.timeout(_jittered(_RESYNC_SECONDS)):
                    await gap.wait()

    async def _beat(self) -> None:
        while True:
            if not self.stall():
                metrics.HEARTBEAT.set_to_current_time()
            await asyncio.sleep(_HEARTBEAT_SECONDS)


def _jittered(seconds: float) -> float:
    return seconds * random.uniform(0.8, 1.2)
