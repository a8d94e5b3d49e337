"""References to models, prompts and places for output, and where a pod finds the ones that are mounted."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from specinference.api.base import DNS_SUBDOMAIN, Rule, cel

CLAIMS_ROOT = Path("/mnt/claims")
CONFIG_MAPS_ROOT = Path("/mnt/configmaps")


@dataclass(frozen=True)
class HubRef:
    repo: str
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.repo}@{self.revision}" if self.revision else self.repo


@dataclass(frozen=True)
class S3Ref:
    bucket: str
    key: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".rstrip("/")


@dataclass(frozen=True)
class ClaimRef:
    claim: str
    path: str

    def __str__(self) -> str:
        return f"pvc://{self.claim}/{self.path}".rstrip("/")

    @property
    def mount(self) -> Path:
        return CLAIMS_ROOT / self.claim


@dataclass(frozen=True)
class ConfigMapRef:
    name: str
    key: str

    def __str__(self) -> str:
        return f"configmap://{self.name}/{self.key}"

    @property
    def mount(self) -> Path:
        return CONFIG_MAPS_ROOT / self.name


@dataclass(frozen=True)
class BuiltinRef:
    name: str

    def __str__(self) -> str:
        return f"builtin://{self.name}"


Reference = HubRef | S3Ref | ClaimRef | ConfigMapRef | BuiltinRef

# These patterns also run in the API server, so they keep to what Go's regular expressions can do.
_HUB_NAME = r"[A-Za-z0-9_][-A-Za-z0-9_.]*"
_PATH = r"(/(?P<path>[^\x00-\x1f]*))?"
_FORMS: dict[type[Reference], tuple[str, str]] = {
    HubRef: ("org/name[@revision]", rf"(?P<name>{_HUB_NAME}/{_HUB_NAME})(@(?P<path>[-A-Za-z0-9_./]+))?"),
    S3Ref: ("s3://bucket/path", rf"s3://(?P<name>[a-z0-9][-a-z0-9.]{{1,61}}[a-z0-9]){_PATH}"),
    ClaimRef: ("pvc://claim/path", rf"pvc://(?P<name>{DNS_SUBDOMAIN}){_PATH}"),
    ConfigMapRef: (
        "configmap://name/key",
        rf"configmap://(?P<name>{DNS_SUBDOMAIN})/(?P<path>[-._a-zA-Z0-9]+)",
    ),
    BuiltinRef: ("builtin://predictable, builtin://open", r"builtin://(?P<name>predictable|open)"),
}
_NO_PARENT = "may not contain '..'"


def _expected(kinds: tuple[type[Reference], ...]) -> str:
    *others, last = (_FORMS[kind][0] for kind in kinds)
    return f"must be {', '.join(others)} or {last}"


def parse(text: str, kinds: tuple[type[Reference], ...] = tuple(_FORMS)) -> Reference:
    """Parses a reference of one of these kinds. Raises ValueError, with the forms that would do."""
    if ".." in text:
        raise ValueError(_NO_PARENT)
    for kind in kinds:
        if match := re.fullmatch(_FORMS[kind][1], text):
            return _build(kind, match["name"], match.groupdict().get("path"))
    raise ValueError(_expected(kinds))


def _build(kind: type[Any], name: str, path: str | None) -> Reference:
    if kind is BuiltinRef:
        return BuiltinRef(name)
    if kind is HubRef:
        return HubRef(name, path)
    reference: Reference = kind(name, (path or "").strip("/"))
    return reference


def _one_of(*kinds: type[Reference]) -> tuple[Any, ...]:
    def check(text: str) -> str:
        parse(text, kinds)
        return text

    pattern = "|".join(re.sub(r"\?P<\w+>", "", _FORMS[kind][1]) for kind in kinds)
    rules = (
        Rule(f"self.matches(r'^({pattern})$')", _expected(kinds)),
        Rule("!self.contains('..')", _NO_PARENT),
    )
    return Field(max_length=1024), AfterValidator(check), cel(*rules)


_model = _one_of(HubRef, S3Ref, ClaimRef)
_prompts = _one_of(ConfigMapRef, S3Ref, ClaimRef, BuiltinRef)
_output = _one_of(S3Ref, ClaimRef)
ModelReference = Annotated[str, *_model]
PromptsReference = Annotated[str, *_prompts]
OutputReference = Annotated[str, *_output]
