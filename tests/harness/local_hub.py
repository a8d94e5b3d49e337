"""A Hugging Face hub over local folders, for HF_ENDPOINT: with branches that move, tokens, gates and faults.

    python -m tests.harness.local_hub --listen 127.0.0.1:8090 org/model=FOLDER ...

Another process steers it by posting the keyword arguments of `publish` or `fail`, as JSON, to
/control/publish or /control/fail. GET /control/requests returns what it was asked. Like the real hub, it
sends weights from a second address: here another port of the same host.
"""

import argparse
import hashlib
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

_CHUNK = 64 * 1024
_LARGE = (".safetensors", ".bin")
_PAGE = 1000


@dataclass
class Request:
    method: str
    path: str
    range: str | None
    had_token: bool
    at_cdn: bool
    bytes_sent: int = 0


@dataclass
class _Fault:
    path: str
    times: int
    status: int | None = None
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None
    stall_after: int | None = None
    corrupt: bool = False
    ignore_range: bool = False


@dataclass
class _Repository:
    revisions: dict = field(default_factory=dict)
    commits: dict = field(default_factory=dict)
    token: str | None = None
    gated: bool = False


class LocalHub:
    def __init__(self, host="127.0.0.1", port=0, *, bytes_per_second=None, lists_sizes=True):
        """`bytes_per_second` holds for each connection. Some mirrors do not list sizes."""
        self.bytes_per_second, self.lists_sizes = bytes_per_second, lists_sizes
        self.most_siblings, self.largest_reply = 100_000, 50 * 10**9  # the real hub's limits
        self.repositories, self.requests, self.blobs = {}, [], {}
        self.closed = threading.Event()
        self._faults, self._lock = [], threading.Lock()
        self._servers = [_Server((host, each), partial(_Handler, self)) for each in (port, 0)]
        self.port, self.cdn_port = (server.server_port for server in self._servers)
        self.url = f"http://{host}:{self.port}"

    def __enter__(self):
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def publish(self, repo, folder, *, branch="main", token=None, gated=False, aliases=None):
        """Moves `branch` to a new commit, and returns that. The folder is not copied, so leave it unchanged.

        With a token the model is private, or gated. `aliases` lists files of the folder under other names.
        """
        paths = {
            path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()
        }
        paths |= {alias: paths[name] for alias, name in (aliases or {}).items()}
        files = {name: self._add_blob(name, path) for name, path in sorted(paths.items())}
        repository = self.repositories.setdefault(repo, _Repository())
        commit = hashlib.sha1(json.dumps([repo, len(repository.commits), files]).encode()).hexdigest()
        repository.commits[commit] = files
        repository.revisions |= {branch: commit, commit: commit}
        repository.token, repository.gated = token, gated
        return commit

    def fail(self, path="", *, times=1, **fault):
        """Spoils the next replies whose path contains `path`, in one of the ways of `_Fault`."""
        self._faults.append(_Fault(path, times, **fault))

    def take_fault(self, path, *, in_body):
        with self._lock:
            for fault in self._faults:
                if fault.times > 0 and fault.path in path and in_body == (fault.status is None):
                    fault.times -= 1
                    return fault
        return None

    def _add_blob(self, name, path):
        size, is_large = path.stat().st_size, name.endswith(_LARGE)
        with path.open("rb") as file:
            start = hashlib.sha256 if is_large else partial(hashlib.sha1, b"blob %d\0" % size)
            etag = hashlib.file_digest(file, start).hexdigest()
        self.blobs[etag] = path
        large = {"lfs": {"sha256": etag, "size": size, "pointerSize": 134}} if is_large else {}
        return {"rfilename": name, "size": size, "blobId": etag[:40], **large}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, hub, *arguments):
        self.hub = hub
        with suppress(ConnectionError):
            super().__init__(*arguments)

    def log_message(self, *_):
        pass

    def do_POST(self):
        action = {"/control/publish": self.hub.publish, "/control/fail": self.hub.fail}[self.path]
        self._json(action(**json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

    def do_GET(self):
        if self.path == "/control/requests":
            return self._json([asdict(request) for request in self.hub.requests])
        path, at_cdn = urlsplit(self.path).path, self.server.server_port == self.hub.cdn_port
        self.record = Request(
            self.command, path, self.headers["Range"], "Authorization" in self.headers, at_cdn
        )
        self.hub.requests.append(self.record)
        if fault := self.hub.take_fault(path, in_body=False):
            return self._empty(fault.status, fault.headers)
        if at_cdn:
            return self._send_blob(path.split("/")[1], {"ETag": f'"{"c" * 64}"'})
        if match := re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/revision/([^/]+))?", path):
            return self._answer(match[1], unquote(match[2] or "main"), None)
        if match := re.fullmatch(r"/api/models/([^/]+/[^/]+)/tree/([^/]+)", path):
            return self._answer(match[1], unquote(match[2]), None, as_tree=True)
        if match := re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path):
            return self._answer(match[1], unquote(match[2]), unquote(match[3]))
        return self._empty(404)

    do_HEAD = do_GET  # noqa: N815

    def _answer(self, repo, revision, name, *, as_tree=False):
        repository, given = self.hub.repositories.get(repo), self.headers["Authorization"]
        is_allowed = repository and (repository.token is None or given == f"Bearer {repository.token}")
        if not is_allowed and not (repository and repository.gated):
            return self._empty(404, {"X-Error-Code": "RepoNotFound"}) if given else self._empty(401)
        if not (commit := repository.revisions.get(revision)):
            return self._empty(404, {"X-Error-Code": "RevisionNotFound"})
        files = repository.commits[commit]
        if as_tree:
            return self._send_tree(files)
        if name is None:
            siblings = [file if self.hub.lists_sizes else {"rfilename": key} for key, file in files.items()]
            return self._json({"id": repo, "sha": commit, "siblings": siblings[: self.hub.most_siblings]})
        if not is_allowed:
            return self._empty(403 if given else 401, {"X-Error-Code": "GatedRepo"})
        if name not in files:
            return self._empty(404, {"X-Error-Code": "EntryNotFound"})
        return self._send_file(commit, files[name])

    def _send_tree(self, files):
        """The top folder in pages. As on some mirrors, the link to the next one names another address."""
        entries = {}
        for name, file in files.items():
            top, is_nested, _ = name.partition("/")
            entries[top] = {"type": "directory" if is_nested else "file", "path": top, "oid": file["blobId"]}
            entries[top]["size"] = 0 if is_nested else file["size"]
            if "lfs" in file and not is_nested:
                entries[top]["lfs"] = {"oid": file["lfs"]["sha256"], "size": file["size"], "pointerSize": 134}
        address = urlsplit(self.path)
        start = int(parse_qs(address.query).get("cursor", [0])[0])
        link = f'<http://127.0.0.1:{self.hub.cdn_port}{address.path}?cursor={start + _PAGE}>; rel="next"'
        headers = {"Link": link} if start + _PAGE < len(entries) else {}
        self._json(list(entries.values())[start : start + _PAGE], headers)

    def _send_file(self, commit, file):
        if "lfs" not in file:
            return self._send_blob(file["blobId"], {"X-Repo-Commit": commit, "ETag": f'"{file["blobId"]}"'})
        etag, host = file["lfs"]["sha256"], self.headers["Host"].rpartition(":")[0]
        location = f"http://{host}:{self.hub.cdn_port}/{etag}/{self.path.rpartition('/')[2]}"
        linked = {"X-Repo-Commit": commit, "X-Linked-Etag": f'"{etag}"', "X-Linked-Size": file["size"]}
        return self._empty(302, {"Location": location, **linked})

    def _send_blob(self, etag, headers):
        fault = (self.command == "GET" and self.hub.take_fault(self.path, in_body=True)) or _Fault("", 0)
        size = self.hub.blobs[etag].stat().st_size
        part = not fault.ignore_range and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
        start, end = (int(part[1]), min(int(part[2] or size) + 1, size)) if part else (0, size)
        if self.command == "GET" and end - start > self.hub.largest_reply:
            self._empty(400)
            return
        if part:
            headers = headers | {"Content-Range": f"bytes {start}-{end - 1}/{size}"}
        self._empty(206 if part else 200, headers, end - start)
        if self.command == "GET":
            stops = (each for each in (end - start, fault.cut_after, fault.stall_after) if each is not None)
            self._stream(self.hub.blobs[etag], start, min(stops), fault.corrupt)
        if fault.stall_after is not None:
            self.hub.closed.wait()
        self.close_connection |= fault.cut_after is not None or fault.stall_after is not None

    def _stream(self, path, start, count, corrupt):
        started = time.monotonic()
        with path.open("rb") as file:
            file.seek(start)
            while chunk := file.read(min(_CHUNK, count - self.record.bytes_sent)):
                self.record.bytes_sent += len(chunk)
                if rate := self.hub.bytes_per_second:
                    time.sleep(max(started + self.record.bytes_sent / rate - time.monotonic(), 0))
                self.wfile.write(bytes([chunk[0] ^ 1]) + chunk[1:] if corrupt else chunk)

    def _json(self, value, headers=None):
        body = json.dumps(value).encode()
        self._empty(200, {"Content-Type": "application/json", **(headers or {})}, len(body))
        self.wfile.write(body)

    def _empty(self, status, headers=None, length=0):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": length}.items():
            self.send_header(name, str(value))
        self.end_headers()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="REPO=FOLDER")
    parser.add_argument("--listen", default="127.0.0.1:0", metavar="HOST:PORT")
    parser.add_argument("--token", help="makes these models private")
    parser.add_argument("--gated", action="store_true", help="with --token: gated instead of private")
    parser.add_argument("--bytes-per-second", type=int, help="for each connection")
    options = parser.parse_args()
    host, _, port = options.listen.rpartition(":")
    hub = LocalHub(host, int(port), bytes_per_second=options.bytes_per_second)
    for model in options.models:
        hub.publish(*model.split("=", 1), token=options.token, gated=options.gated)
    with hub, suppress(KeyboardInterrupt):
        print(hub.url, flush=True)
        hub.closed.wait()


if __name__ == "__main__":
    main()
