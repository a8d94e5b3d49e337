"""Runs the loop on kopf, which keeps the watches open and answers the liveness probe.

We register event handlers only. Any other kind would put a finalizer or annotations on the user's objects.
"""

import asyncio
import logging
from contextlib import aclosing
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import kopf
from prometheus_client import start_http_server

from specinference.api.errors import InputError
from specinference.api.kinds import Kind
from specinference.cluster.client import ApiError, Client, path_to
from specinference.cluster.connection import Connection
from specinference.controller.common.context import Settings
from specinference.controller.runtime.workers import WATCHED, Loop, Scope

log = logging.getLogger(__name__)

_LOGIN_PAUSE_SECONDS = 5
_WATCH_SECONDS = 300
_WATCH_RETRY_SECONDS = (1, 2, 3, *[5] * 9)
"""After these, kopf starts afresh on 429 and on a lost connection, and gives up on 403 and 5xx."""
_REMEDIES: dict[int | None, str] = {
    HTTPStatus.UNAUTHORIZED: "Log in to the cluster again",
    HTTPStatus.FORBIDDEN: "Grant what the chart's role grants, or pass --namespace for each namespace",
    HTTPStatus.NOT_FOUND: "Install the CRDs: the chart has them, and so has the folder crds/",
}


async def run_operator(settings: Settings, health_port: int | None, metrics_port: int | None) -> None:
    """Returns on SIGTERM. Raises if a watch or a worker dies, so that the kubelet starts us again."""
    async with Client.connect() as client:
        loop = Loop(settings, client)
        await _check_installation(loop, client)
        if metrics_port:
            start_http_server(metrics_port)
        try:
            async with asyncio.TaskGroup() as tasks:
                workers = tasks.create_task(loop.run())
                await kopf.operator(
                    registry=_registry(loop, workers, client.connection),
                    settings=_kopf_settings(),
                    standalone=True,
                    clusterwide=not settings.namespaces,
                    namespaces=settings.namespaces,
                    liveness_endpoint=f"http://0.0.0.0:{health_port}/healthz" if health_port else None,
                )
                workers.cancel()
        except ExceptionGroup as group:
            raise _first_cause(group) from None


async def _check_installation(loop: Loop, client: Client) -> None:
    """kopf would pass over a missing CRD with a warning, and take a minute to report a missing right."""
    for scope in loop.scopes:
        try:
            async with aclosing(client.pages(*scope, WATCHED[scope.kind], size=1)) as pages:
                await anext(pages)
        except ApiError as error:
            raise _plain(f"cannot list {scope.kind.plural}: {error}", error.status) from None


def _first_cause(error: Exception) -> Exception:
    if isinstance(error, ExceptionGroup):
        return _first_cause(error.exceptions[0])
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, aiohttp.ClientResponseError):
            return _plain(f"cannot watch {cause.request_info.url.path}: {cause.message}", cause.status)
        if type(cause).__name__ == "WatchingError":  # kopf does not export the class
            return InputError(f"the API server broke off a watch ({cause}). Start the operator again.")
        cause = cause.__cause__
    return error


def _plain(problem: str, status: int | None) -> InputError:
    return InputError(f"{problem}. {_REMEDIES.get(status, 'Check KUBECONFIG and the cluster')}.")


class _NoDiffs(kopf.DiffBaseStorage):
    """kopf would copy the object of every event, for handlers of changes that we do not have."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # it would need the right to watch CRDs and namespaces
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.queueing.idle_timeout = 0.1  # until then, a task for each object holds on to its whole body
    settings.networking.request_timeout = 30
    settings.networking.error_backoffs = _WATCH_RETRY_SECONDS
    settings.watching.server_timeout = _WATCH_SECONDS
    settings.watching.client_timeout = _WATCH_SECONDS + 10
    settings.watching.connect_timeout = 10
    settings.watching.chunk_size = 250
    settings.watching.reconnect_backoff = 1
    for kind, selector in WATCHED.items():
        if selector:
            settings.watching.label_selectors[kind.group, kind.version, kind.plural] = selector
    return settings


def _registry(loop: Loop, workers: asyncio.Task[None], connection: Connection) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    for kind in WATCHED:
        _watch(registry, kind, loop)
    watchers = _Watchers(loop, connection.server)
    _log_in(registry, connection, watchers.notice)

    @kopf.on.probe(id="workers", registry=registry)
    async def probe(**_: Any) -> str:
        if stall := loop.stall():  # kopf would retry any other exception, and leave the request hanging
            raise kopf.PermanentError(stall)
        return "ok"

    @kopf.on.cleanup(registry=registry)
    async def stop(**_: Any) -> None:
        workers.cancel()  # or kopf waits five seconds for them, in which they work without watches
        await watchers.stop()

    return registry


def _watch(registry: kopf.OperatorRegistry, kind: Kind, loop: Loop) -> None:
    @kopf.on.event(kind.group, kind.version, kind.plural, id=kind.plural, registry=registry)
    async def observe(event: kopf.RawEvent, **_: Any) -> None:
        loop.observe(event["type"], {**event["object"], "apiVersion": kind.api_version, "kind": kind.kind})


def _log_in(
    registry: kopf.OperatorRegistry, connection: Connection, middleware: aiohttp.ClientMiddlewareType
) -> None:
    """kopf's own logins read the token once, and one with an expiry cuts every watch when it ends."""
    is_first = True

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        nonlocal is_first
        if not is_first:  # the session has reread the credentials already, and in vain
            log.warning("the API server refuses our credentials")
            await asyncio.sleep(_LOGIN_PAUSE_SECONDS)
        is_first = False
        return kopf.AiohttpSession(server=connection.server, aiohttp_session=connection.session(middleware))


class _Watchers:
    """Sees kopf's requests go by, and so learns two things about its watchers that it tells no handler."""

    def __init__(self, loop: Loop, server: str) -> None:
        self._loop = loop
        self._scopes = {urlsplit(server + path_to(*scope)).path: scope for scope in loop.scopes}
        self._tasks: dict[Scope, asyncio.Task[Any]] = {}

    async def notice(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """kopf lists before each watch that cannot resume. If that list is empty, no event shows it."""
        scope, task = self._scopes.get(request.url.path), asyncio.current_task()
        if scope and task:
            self._tasks[scope] = task
        response = await send(request)
        if scope and response.ok and not {"watch", "continue"} & request.url.query.keys():
            self._loop.note_new_watch(scope)
        return response

    async def stop(self) -> None:
        """When one has failed, kopf 1.45 logs the others out, and then waits for them for ever."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
