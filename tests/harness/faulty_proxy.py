"""Stands between the operator and a test's own API server, and misbehaves when it is told to."""

import asyncio
import contextlib
import json
import ssl
import threading
from dataclasses import dataclass

import aiohttp
from aiohttp import web

_PASSED_ON = ("Authorization", "Accept", "Content-Type")


@dataclass
class Exchange:
    method: str
    path: str
    query: dict
    status: int | None = None
    reply: bytes = b""
    is_open: bool = True
    is_silenced: bool = False

    @property
    def is_watch(self):
        return "watch" in self.query


class FaultyProxy:
    """A context manager. Until a fault is switched on, it passes everything through."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._endings = {}
        self.exchanges = []
        self.refusal = None
        """A status with which every new request is answered."""
        self.write_refusal = None
        """The same for writes alone."""
        self.holds = None
        """While it returns true for a write, that write waits in the proxy."""
        self.after_write = None
        """Called when the server has made a write. If it returns true, the reply is lost."""

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._start())
        return self

    def __exit__(self, *_):
        self._call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def watches(self, plural=""):
        """Those that the server has accepted, and that are still open."""
        accepted = (one for one in list(self.exchanges) if one.is_watch and one.status == 200)
        return [watch for watch in accepted if watch.is_open and watch.path.endswith(plural)]

    def silence_watches(self, plural=""):
        """The open ones stay open, and carry nothing more."""
        watches = self.watches(plural)
        for watch in watches:
            watch.is_silenced = True
        return watches

    def end_watches(self, plural="", *, error=None):
        """`error` is the code of a last event: 410 when the server has dropped what they need."""
        status = {"kind": "Status", "status": "Failure", "message": "not now", "code": error}
        last_words = json.dumps({"type": "ERROR", "object": status}).encode() + b"\n" if error else b""

        async def end():
            for watch in self.watches(plural):
                if (ending := self._endings.get(id(watch))) and not ending.done():
                    ending.set_result(last_words)

        self._call(end())

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        folder = self._cluster.folder
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=folder / "ca.crt"))
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "server.crt", folder / "server.key")
        self._runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=tls).start()
        self.server = f"https://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, request):
        exchange = Exchange(request.method, request.path, dict(request.query))
        self.exchanges.append(exchange)
        try:
            return await self._answer(request, exchange)
        except (aiohttp.ClientError, ConnectionError):
            return web.Response(status=502)
        finally:
            exchange.is_open = False

    async def _answer(self, request, exchange):
        body, is_write = await request.read(), request.method != "GET"
        if refusal := self.refusal or (is_write and self.write_refusal):
            exchange.status = refusal
            status = {"kind": "Status", "status": "Failure", "message": "not now", "code": refusal}
            return web.json_response(status, status=refusal, headers={"Retry-After": "1"})
        while is_write and (holds := self.holds) and holds(exchange):  # noqa: ASYNC110 - a thread lifts it
            await asyncio.sleep(0.1)
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        url = self._cluster.server + request.raw_path
        async with self._session.request(request.method, url, headers=headers, data=body or None) as upstream:
            if exchange.is_watch and upstream.ok:
                return await self._stream(request, upstream, exchange)
            exchange.status, exchange.reply = upstream.status, await upstream.read()
        if is_write and self.after_write and self.after_write():
            return web.Response(status=502)
        return web.Response(status=upstream.status, body=exchange.reply, content_type=upstream.content_type)

    async def _stream(self, request, upstream, exchange):
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        ending = self._endings[id(exchange)] = self._loop.create_future()
        exchange.status = upstream.status

        async def copy():
            with contextlib.suppress(aiohttp.ClientError, ConnectionError):
                async for line in upstream.content:
                    if not exchange.is_silenced:
                        exchange.reply += line
                        await response.write(line)
            if not (exchange.is_silenced or ending.done()):
                ending.set_result(b"")

        copying = asyncio.create_task(copy())
        try:
            last_words = await ending
        finally:
            copying.cancel()
            del self._endings[id(exchange)]
        await response.write(last_words)
        return response
