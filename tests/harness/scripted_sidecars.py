"""Stands in for the sidecars of pods that never run. They all share one server, on a loopback address."""

import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from specinference.api.names import SIDECAR_PORT

_STEPS_A_SECOND = 500


class ScriptedSidecars:
    """A context manager. Its pods make `tokens_per_step`, or are idle while that is 0."""

    def __init__(self, kubelet):
        self.tokens_per_step, self.hangs, self.reads = 0, False, 0
        self._kubelet, self._closed, self._lock = kubelet, threading.Event(), threading.Lock()
        self._tokens, self._steps, self._read_at = 0, 0, time.monotonic()

    def __enter__(self):
        script = self

        class Sidecar(BaseHTTPRequestHandler):
            def do_GET(self):
                script.reads += 1
                if script.hangs:
                    script._closed.wait(30)
                    return
                body = script._exposition().encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        # The port is fixed, so two runs at once need two addresses.
        self._server = Server((f"127.94.{os.getpid() % 250}.1", SIDECAR_PORT), Sidecar)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def start(self, pod):
        """Is a script for the kubelet."""
        self._kubelet.run(pod, address=self._server.server_address[0])

    def _exposition(self):
        with self._lock:
            elapsed, self._read_at = time.monotonic() - self._read_at, time.monotonic()
            steps = _STEPS_A_SECOND * elapsed if self.tokens_per_step else 0
            self._steps += steps
            self._tokens += steps * self.tokens_per_step
            return (
                f"specinference_decode_tokens_total {self._tokens}\n"
                f"specinference_decode_steps_total {self._steps}\n"
                f"specinference_e2e_request_latency_seconds_count {self._steps // 10}\n"
            )
