"""Releases of vLLM, and which one an image holds."""

import re
from typing import NamedTuple, Self

VERSION_PATTERN = r"^v?[0-9]{1,4}[.][0-9]{1,4}([.][0-9]{1,4})?$"

# Another maker's tag may count anything, so only vLLM's and AWS's own are read, from any registry.
_TAGS = (
    r"(?:^|/)vllm(?:/vllm|-openai(?:-[a-z]+)?):v([0-9]+[.][0-9]+[.][0-9]+)(?![0-9])",
    r":([0-9]+[.][0-9]+[.][0-9]+)[.0-9]*-neuronx-",
)


class Release(NamedTuple):
    major: int
    minor: int
    patch: int = 0

    @classmethod
    def parse(cls, version: str) -> Self:
        return cls(*map(int, version.removeprefix("v").split(".")))

    def __str__(self) -> str:
        return ".".join(map(str, self if self.patch else self[:2]))


class Releases(NamedTuple):
    """The releases from `first` up to, but without, `end`."""

    first: Release
    end: Release | None = None

    def hold(self, release: Release | None) -> bool:
        """Tells whether the release is known to be one of these."""
        return release is not None and self.first <= release and (self.end is None or release < self.end)

    def __str__(self) -> str:
        if self.end is None:
            return f"{self.first} and later"
        last = Release(self.end.major, self.end.minor - 1)
        return str(last) if last == self.first else f"{self.first} to {last}"


def since(version: str, *, before: str | None = None) -> Releases:
    return Releases(Release.parse(version), Release.parse(before) if before else None)


def release_of(image: str) -> Release | None:
    found = next(filter(None, (re.search(tag, image) for tag in _TAGS)), None)
    return Release.parse(found[1]) if found else None
