"""This module puts the operator together: one cache, the router, the guard, and the reconcilers."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack

from prometheus_client import start_http_server

from specinference.cluster.client import Client
from specinference.controller.benchmark import reconcile as benchmark
from specinference.controller.common import metrics, watches
from specinference.controller.common.context import Settings
from specinference.controller.common.reconciler import Reconciler
from specinference.controller.guard.watcher import Guard
from specinference.controller.inference import reconcile as inference
from specinference.controller.routing.router import Router
from specinference.controller.runtime.events import Recorder
from specinference.controller.runtime.kopf_bridge import check_installation, run_beside_kopf
from specinference.controller.runtime.leader import Election, Elector
from specinference.controller.runtime.lister import Lister
from specinference.controller.tuning import reconcile as tuning

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 5


async def run_operator(
    settings: Settings, health_port: int | None, metrics_port: int | None, election: Election | None = None
) -> None:
    """Returns on SIGTERM. Raises if it cannot go on, so that the kubelet starts it again."""
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client.connect())
        elector = Elector(client, election) if election else None
        if elector:
            fenced = await stack.enter_async_context(client.connection.session(elector.fence))
            client = Client(client.connection, fenced)
        operator = _Operator(settings, client, elector)
        await check_installation(operator.lister)
        if elector:
            await elector.check_access()
        if metrics_port:
            start_http_server(metrics_port)
        await run_beside_kopf(operator.run(), operator.lister, client.connection, operator.stall, health_port)


class _Operator:
    def __init__(self, settings: Settings, client: Client, elector: Elector | None) -> None:
        cache = watches.new_cache()
        self.lister = Lister(client, cache, watches.scopes(settings.namespaces))
        self._settings = settings
        self._elector = elector
        self._recorder = Recorder(client)
        self._router = Router(client, cache, self._recorder, report=lambda key: pairs.queue.add(key))
        self._guard = Guard(cache, report=lambda key: pairs.queue.add(key))
        controllers = inference.controller(self._router, self._guard), benchmark.CONTROLLER, tuning.CONTROLLER
        pairs, *others = (Reconciler(each, settings, client, cache, self._recorder) for each in controllers)
        self._reconcilers = [pairs, *others]
        self._queues = [self._router.queue, *(reconciler.queue for reconciler in self._reconcilers)]
        self._started_at = time.monotonic()
        metrics.QUEUE_DEPTH.set_function(lambda: sum(map(len, self._queues)) if self._leads() else 0)
        metrics.LEADER.set_function(self._leads)

    async def run(self) -> None:
        """Runs until it is cancelled. A standby keeps its cache filled, so as to take over at once."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.lister.run())
                # An earlier reconcile would take a child that it cannot see yet for missing.
                await self.lister.wait_until_filled()
                log.info("watching %s", ", ".join(self._settings.namespaces) or "all namespaces")
                tasks.create_task(self._beat())
                if self._elector:
                    await self._elector.acquire()
                    tasks.create_task(self._elector.keep())
                tasks.create_task(self._recorder.run())
                tasks.create_task(self._router.run())
                await self._router.catch_up()
                for reconciler in self._reconcilers:
                    tasks.create_task(reconciler.run())
                tasks.create_task(self._guard.run())
        finally:
            if self._elector:
                await self._elector.release()

    def stall(self) -> str | None:
        """Returns why only a restart will help, if that is so."""
        limit = self._settings.stall_seconds
        if any(queue.longest_running_seconds() > limit for queue in self._queues):
            return f"a reconcile has been running for over {limit} s"
        if (unfilled := self.lister.unfilled()) and time.monotonic() - self._started_at > limit:
            return f"{unfilled[0].kind.plural} could not be listed in {limit} s"
        return None

    def _leads(self) -> bool:
        return self._elector is None or self._elector.is_leader

    async def _beat(self) -> None:
        while True:
            if not self.stall():
                metrics.HEARTBEAT.set_to_current_time()
            await asyncio.sleep(_HEARTBEAT_SECONDS)
