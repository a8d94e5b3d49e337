"""Stands in for the sidecars of pods that never run, each on a loopback address of its own."""

import itertools
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from specinference.api.names import SIDECAR_PORT

_STEPS_A_SECOND = 500


class ScriptedSidecars:
    """A context manager. Its pods make `tokens_per_step`, or are idle while that is 0."""

    def __init__(self, kubelet):
        self.tokens_per_step, self.hangs, self.reads = 0, False, 0
        self._kubelet, self._servers, self._closed = kubelet, [], threading.Event()
        self._addresses = (f"127.94.{number // 250}.{number % 250 + 1}" for number in itertools.count())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def start(self, pod):
        """Is a script for the kubelet."""
        self._kubelet.run(pod, address=self.listen())

    def listen(self):
        server = ThreadingHTTPServer((next(self._addresses), SIDECAR_PORT), self._handler())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self._servers.append(server)
        return server.server_address[0]

    def _handler(self):
        script = self

        class Sidecar(BaseHTTPRequestHandler):
            tokens, steps, read_at = 0, 0, time.monotonic()

            def do_GET(self):
                script.reads += 1
                if script.hangs:
                    script._closed.wait(30)
                    return
                steps = _STEPS_A_SECOND * (time.monotonic() - Sidecar.read_at) * bool(script.tokens_per_step)
                Sidecar.read_at = time.monotonic()
                Sidecar.steps += steps
                Sidecar.tokens += steps * script.tokens_per_step
                body = (
                    f"specinference_decode_tokens_total {Sidecar.tokens}\n"
                    f"specinference_decode_steps_total {Sidecar.steps}\n"
                    f"specinference_e2e_request_latency_seconds_count {Sidecar.steps // 10}\n"
                ).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Sidecar
