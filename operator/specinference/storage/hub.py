"""One commit of a model on the Hugging Face hub, or on the mirror that HF_ENDPOINT names.

huggingface_hub finds the token, but does not move the bytes: its downloads start over in a new process, give
up on a 5xx, and are checked by size alone.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from huggingface_hub import get_token
from requests.adapters import HTTPAdapter

from specinference import __version__
from specinference.api.errors import InputError
from specinference.api.job_reasons import JobReason
from specinference.api.references import HubRef
from specinference.storage.retries import TransientError, retrying
from specinference.storage.source import CHUNK_BYTES, Checksum, Chunks, Source, StoredFile

_CONNECTIONS = 16
_TIMEOUTS = 10, 30  # seconds to connect, and of silence
_TRUSTED_SIBLINGS = 1000  # the hub may cut a longer list short, and does not say so
_LONGEST_RANGE = 10**10  # its CDN refuses to send over 50 GB in one reply
_TOKEN_HOME = "hub.tokenSecretRef (HF_TOKEN outside a cluster)"

_Siblings = dict[str, dict[str, Any]]
"""What the hub says of each file, by name."""


class HubSource(Source):
    """Asks the hub once what the revision means, and keeps to that commit even if a branch moves."""

    def __init__(self, reference: HubRef) -> None:
        self._reference = reference
        self._endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").strip().rstrip("/")
        self._token = _token()
        # requests drops the Authorization header when a redirect leaves the host, as one to the CDN does.
        self._session = requests.Session()
        self._session.auth = self._authorize if self._token else None
        self._session.headers["User-Agent"] = f"specinference/{__version__}"
        self._session.headers["Accept-Encoding"] = "identity"
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS))
        self.commit, self._siblings = retrying(self._resolve)

    def __str__(self) -> str:
        return str(self._reference)

    def files(self, wanted: Callable[[str], bool]) -> list[StoredFile]:
        names = [name for name in sorted(self._siblings) if "/" not in name and wanted(name)]
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            return list(pool.map(self._describe, names))

    def _resolve(self) -> tuple[str, _Siblings]:
        revision = quote(self._reference.revision or "main", safe="")
        try:
            model, _ = self._read_page(f"revision/{revision}?blobs=true")
            if _is_hex(commit := model["sha"], 40):
                siblings = {sibling["rfilename"]: sibling for sibling in model.get("siblings") or []}
                return commit, siblings if 0 < len(siblings) <= _TRUSTED_SIBLINGS else self._list_top(commit)
        except (LookupError, TypeError):
            pass
        raise TransientError(f"{self._host} does not answer like a Hugging Face hub when asked for {self}")

    def _list_top(self, commit: str) -> _Siblings:
        siblings: _Siblings = {}
        query: str | None = ""
        while query is not None:
            entries, query = self._read_page(f"tree/{commit}?{query}")
            for entry in entries:
                if entry["type"] == "file":
                    large = entry.get("lfs") and {"sha256": entry["lfs"]["oid"]}
                    siblings[entry["path"]] = {"size": entry["size"], "blobId": entry["oid"], "lfs": large}
        return siblings

    def _read_page(self, path: str) -> tuple[Any, str | None]:
        """Returns one page of the hub's API: the JSON, if it is that, and the next page's query.

        Only the query is kept, since a mirror's link may name another host.
        """
        with self._ask("GET", f"api/models/{self._reference.repo}/{path}") as reply:
            link = reply.links.get("next")
            try:
                return reply.json(), urlsplit(link["url"]).query if link else None
            except ValueError:
                return None, None

    def _describe(self, name: str) -> StoredFile:
        sibling = self._siblings[name]
        size, blob, large = sibling.get("size"), sibling.get("blobId"), sibling.get("lfs")
        if size is None:  # some mirrors list names only
            return retrying(partial(self._head, name))
        if large and _is_hex(large.get("sha256"), 64):
            return StoredFile(name, size, large["sha256"], Checksum("sha256", large["sha256"]))
        if not large and _is_hex(blob, 40):
            return StoredFile(name, size, str(blob), Checksum("sha1", str(blob), b"blob %d\0" % size))
        return StoredFile(name, size, self.commit)

    def _head(self, name: str) -> StoredFile:
        with self._ask("HEAD", self._path(name)) as reply:
            size = reply.headers.get("Content-Length", "")
            # Only the hub's own ETag is a hash of the contents. A CDN's looks like one.
            own = (step.headers for step in (*reply.history, reply) if "X-Repo-Commit" in step.headers)
            tags = [(each.get("X-Linked-Etag") or each.get("ETag", "")).strip('"') for each in own]
        if not size.isdigit():
            raise TransientError(f"{self._host} does not tell the size of {name} in {self}")
        sha256 = next((tag for tag in tags if _is_hex(tag, 64)), None)
        return StoredFile(
            name, int(size), sha256 or self.commit, Checksum("sha256", sha256) if sha256 else None
        )

    def _read_once(self, file: StoredFile, start: int, end: int) -> Chunks:
        stop = min(end, start + _LONGEST_RANGE)
        part = {} if (start, stop) == (0, file.size) else {"Range": f"bytes={start}-{stop - 1}"}
        with self._ask("GET", self._path(file.name), part) as reply:
            reply.raw.enforce_content_length = False  # keep the bytes that came before a cut
            position = start if reply.status_code == 206 else 0  # a proxy may ignore the range
            for chunk in reply.iter_content(CHUNK_BYTES):
                if wanted := chunk[max(start - position, 0) : end - position]:
                    yield wanted
                position += len(chunk)
                if position > end:
                    return

    def _path(self, name: str) -> str:
        return f"{self._reference.repo}/resolve/{self.commit}/{quote(name)}"

    @property
    def _host(self) -> str:
        return _host_of(self._endpoint) or "HF_ENDPOINT"

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    @contextmanager
    def _ask(
        self, method: str, path: str, headers: Mapping[str, str] | None = None
    ) -> Iterator[requests.Response]:
        # An exception's text can hold a signed URL or a proxy's password, so only its type is passed on.
        url = f"{self._endpoint}/{path}"
        try:
            with self._session.request(method, url, headers=headers, timeout=_TIMEOUTS, stream=True) as reply:
                if not reply.ok:
                    raise self._refusal(reply)
                yield reply
        except ValueError:
            message = "HF_ENDPOINT or a proxy variable is not a URL: write it as https://host"
            raise InputError(message, reason=JobReason.STORAGE_UNREACHABLE) from None
        except requests.exceptions.SSLError:
            problem = f"TLS to {self._host} failed for {self} (a private CA goes in REQUESTS_CA_BUNDLE)"
            raise TransientError(problem) from None
        except OSError as error:
            raise TransientError(f"cannot reach {self._host} for {self} ({type(error).__name__})") from None

    def _refusal(self, reply: requests.Response) -> InputError:
        status, host = reply.status_code, _host_of(reply.url)
        if status == 429:
            remedy = f"Wait five minutes, or raise the limit with a token in {_TOKEN_HOME}"
            problem = f"{host} keeps answering 429 for {self}"
            return TransientError(problem, remedy, retry_after=_retry_after(reply))
        # The CDN knows nothing of tokens or names, and the next attempt gets a newly signed link to it.
        is_from_cdn = reply.history and host != self._host and "X-Error-Code" not in reply.headers
        if status in (407, 408) or status >= 500 or is_from_cdn:
            problem = f"{host} keeps answering {status} for {self}"
            return TransientError(problem, retry_after=_retry_after(reply))
        reason, message = self._explain(reply)
        return InputError(message, reason=reason, curable=True)

    def _explain(self, reply: requests.Response) -> tuple[JobReason, str]:
        code, words = reply.headers.get("X-Error-Code"), reply.headers.get("X-Error-Message", "")
        repo, revision = self._reference.repo, self._reference.revision or "main"
        if code == "GatedRepo":
            whose = "as the owner of the token in" if self._token else "and put your token in"
            remedy = f"accept its terms on its page on the hub, {whose} {_TOKEN_HOME}"
            return JobReason.ACCESS_DENIED, f"{repo} is gated: {remedy}"
        if code == "RevisionNotFound":
            return JobReason.NOT_FOUND, f"{repo} has no revision {revision}: name a branch, tag or commit"
        if code == "EgressLimitReached":
            remedy = "raise it on the hub, or copy the model to S3 or a volume"
            message = f"the account's download allowance on {self._host} is used up: {remedy}"
            return JobReason.ACCESS_DENIED, message
        if words == "Access to this resource is disabled.":
            message = f"{repo} has been disabled on {self._host}: name another copy of it"
            return JobReason.ACCESS_DENIED, message
        if words.startswith("Invalid credentials"):
            message = f"{self._host} does not accept the token: put a valid one in {_TOKEN_HOME}"
            return JobReason.ACCESS_DENIED, message
        if reply.status_code in (401, 404):  # the hub answers 401 to a stranger, to hide what is private
            remedy = f"correct the name, or put a token that may read it in {_TOKEN_HOME}"
            return JobReason.NOT_FOUND, f"{repo} is not on {self._host}, or is private: {remedy}"
        remedy = f"check the rights of the token in {_TOKEN_HOME}"
        return JobReason.ACCESS_DENIED, f"{self._host} refused {self} ({reply.status_code}): {remedy}"


def _host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def _token() -> str | None:
    try:
        token = get_token()
    except OSError:  # HOME is someone else's, so there is no login to find
        return None
    if token and not re.fullmatch(r"[!-~]+", token):
        message = f"the hub token holds a space or an odd character: put the token alone in {_TOKEN_HOME}"
        raise InputError(message, reason=JobReason.ACCESS_DENIED, curable=True)
    return token


def _is_hex(value: object, length: int) -> bool:
    """Tells whether it is `length` hex digits. The hub masks a gated model's hashes with asterisks."""
    return bool(re.fullmatch(f"[0-9a-f]{{{length}}}", str(value)))


def _retry_after(reply: requests.Response) -> int:
    standard = re.fullmatch(r"(\d+)", reply.headers.get("Retry-After", ""))
    found = standard or re.search(r"\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)", reply.headers.get("RateLimit", ""))
    return int(found[1]) if found else 0
