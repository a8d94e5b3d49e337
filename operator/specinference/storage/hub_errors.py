"""Says what a failure to reach the Hugging Face hub, or a refusal of it, means for one model."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx2
import requests

from specinference.api.errors import InputError
from specinference.api.job_reasons import JobReason
from specinference.api.references import HubRef
from specinference.storage.retries import TransientError

TOKEN_HOME = "hub.tokenSecretRef (HF_TOKEN outside a cluster)"

_Reply = requests.Response | httpx2.Response
_NO_URL = (ValueError, httpx2.InvalidURL, httpx2.UnsupportedProtocol)


@dataclass(frozen=True)
class HubErrors:
    reference: HubRef
    endpoint: str
    has_token: bool

    @property
    def host(self) -> str:
        return _host_of(self.endpoint) or "HF_ENDPOINT"

    @contextmanager
    def explained(self) -> Iterator[None]:
        # An exception's text can hold a signed URL or a proxy's password, so only its type is passed on.
        try:
            yield
        except (OSError, httpx2.HTTPError, *_NO_URL) as error:
            raise self._meaning(error) from None

    def _meaning(self, error: Exception) -> InputError:
        if (reply := getattr(error, "response", None)) is not None and reply.status_code >= 400:
            return self._refusal(reply)
        if isinstance(error, _NO_URL):
            message = "HF_ENDPOINT or a proxy variable is not a URL: write it as https://host"
            return InputError(message, reason=JobReason.STORAGE_UNREACHABLE)
        if isinstance(error, requests.exceptions.SSLError | ssl.SSLError) or "[SSL" in str(error):
            remedy = "a private CA goes in REQUESTS_CA_BUNDLE"
            return TransientError(f"TLS to {self.host} failed for {self.reference} ({remedy})")
        return TransientError(f"cannot reach {self.host} for {self.reference} ({type(error).__name__})")

    def _refusal(self, reply: _Reply) -> InputError:
        status, host = reply.status_code, _host_of(str(reply.url))
        if status == 429:
            remedy = f"Wait five minutes, or raise the limit with a token in {TOKEN_HOME}"
            problem = f"{host} keeps answering 429 for {self.reference}"
            return TransientError(problem, remedy, retry_after=_retry_after(reply))
        # The CDN knows nothing of tokens or names, and the next attempt gets a newly signed link to it.
        is_from_cdn = reply.history and host != self.host and "X-Error-Code" not in reply.headers
        if status in (407, 408) or status >= 500 or is_from_cdn:
            problem = f"{host} keeps answering {status} for {self.reference}"
            return TransientError(problem, retry_after=_retry_after(reply))
        reason, message = self._explain(reply)
        return InputError(message, reason=reason, curable=True)

    def _explain(self, reply: _Reply) -> tuple[JobReason, str]:
        code, words = reply.headers.get("X-Error-Code"), reply.headers.get("X-Error-Message", "")
        repo, revision = self.reference.repo, self.reference.revision or "main"
        if code == "GatedRepo":
            whose = "as the owner of the token in" if self.has_token else "and put your token in"
            remedy = f"accept its terms on its page on the hub, {whose} {TOKEN_HOME}"
            return JobReason.ACCESS_DENIED, f"{repo} is gated: {remedy}"
        if code == "RevisionNotFound":
            return JobReason.NOT_FOUND, f"{repo} has no revision {revision}: name a branch, tag or commit"
        if code == "EgressLimitReached":
            remedy = "raise it on the hub, or copy the model to S3 or a volume"
            message = f"the account's download allowance on {self.host} is used up: {remedy}"
            return JobReason.ACCESS_DENIED, message
        if words == "Access to this resource is disabled.":
            message = f"{repo} has been disabled on {self.host}: name another copy of it"
            return JobReason.ACCESS_DENIED, message
        if words.startswith("Invalid credentials"):
            message = f"{self.host} does not accept the token: put a valid one in {TOKEN_HOME}"
            return JobReason.ACCESS_DENIED, message
        if reply.status_code in (401, 404):  # the hub answers 401 to a stranger, to hide what is private
            remedy = f"correct the name, or put a token that may read it in {TOKEN_HOME}"
            return JobReason.NOT_FOUND, f"{repo} is not on {self.host}, or is private: {remedy}"
        remedy = f"check the rights of the token in {TOKEN_HOME}"
        return (
            JobReason.ACCESS_DENIED,
            f"{self.host} refused {self.reference} ({reply.status_code}): {remedy}",
        )


def _host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def _retry_after(reply: _Reply) -> int:
    standard = re.fullmatch(r"(\d+)", reply.headers.get("Retry-After", ""))
    found = standard or re.search(r"\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)", reply.headers.get("RateLimit", ""))
    return int(found[1]) if found else 0
