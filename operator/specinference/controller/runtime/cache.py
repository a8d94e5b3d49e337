"""The operator's copy of the objects that it watches.

A pass reads through a `View`, and the store remembers what it asked for. When an answer would change, the
store wakes that resource. So no table says which object concerns which resource, and none can be incomplete.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import NamedTuple

from specinference.api.base import Manifest
from specinference.api.kinds import Kind
from specinference.api.names import GROUP, RESULT_KEY

_REMEMBERED_DELETIONS = 10_000
_INFERENCE_REF = "spec.inferenceRef"


class Key(NamedTuple):
    kind: Kind
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Key":
        return cls(Kind.of(manifest), manifest["metadata"]["namespace"], manifest["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class _Question(NamedTuple):
    """The objects of a kind in a namespace whose `field` has `value`; all of them if there is no field."""

    kind: Kind
    namespace: str
    field: str = ""
    value: str = ""


class Cache:
    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._objects: dict[Key, Manifest] = {}
        self._answers: defaultdict[_Question, set[Key]] = defaultdict(set)
        self._askers: defaultdict[_Question, set[Key]] = defaultdict(set)
        self._asked: defaultdict[Key, set[_Question]] = defaultdict(set)
        self._gone: OrderedDict[str, float] = OrderedDict()

    def put(self, manifest: Manifest) -> None:
        """From a watch, a list or the reply to a write. These overtake each other, so old news is dropped."""
        key = Key.of(manifest)
        known = _version(self._objects[key]) if key in self._objects else 0
        if _version(manifest) > max(known, self._gone.get(manifest["metadata"]["uid"], 0)):
            self._set(key, manifest)

    def remove(self, manifest: Manifest, *, for_good: bool = False) -> None:
        """A watch also reports as deleted an object that only lost our label, and may get it back."""
        self._bury(manifest, math.inf if for_good else _version(manifest))

    async def refill(self, kind: Kind, namespace: str | None, pages: AsyncIterator[Manifest]) -> None:
        """Catch up with a fresh list. A watch that breaks never reports what was deleted in the gap.

        The list overrules all that we knew before it began, whatever the versions say: they go backwards
        when etcd is restored. Only what arrives meanwhile can be newer.
        """
        earlier, gone_earlier = self._within(kind, namespace), dict(self._gone)
        listed, moment = set(), 0
        async for page in pages:
            moment = _version(page)
            for manifest in page["items"]:
                key, uid = Key.of(manifest), manifest["metadata"]["uid"]
                listed.add(key)
                if uid in self._gone and self._gone[uid] == gone_earlier.get(uid):
                    del self._gone[uid]
                known = self._objects.get(key)
                if known and known is earlier.get(key) and _version(known) > _version(manifest):
                    self._set(key, manifest)
                else:
                    self.put(manifest)
        for key, known in self._within(kind, namespace).items():
            if key not in listed and (known is earlier.get(key) or _version(known) <= moment):
                self._bury(known, max(moment, _version(known)))

    def holds(self, key: Key) -> bool:
        return key in self._objects

    def view(self, asker: Key) -> "View":
        """For a new pass of `asker`. What its last pass asked for no longer wakes it."""
        for question in self._asked.pop(asker, ()):
            _discard(self._askers, question, asker)
        return View(self, asker)

    def answer(self, asker: Key, question: _Question) -> list[Manifest]:
        self._asked[asker].add(question)
        self._askers[question].add(asker)
        keys = sorted(self._answers.get(question, ()), key=lambda key: key.name)
        return [self._objects[key] for key in keys]

    def _within(self, kind: Kind, namespace: str | None) -> dict[Key, Manifest]:
        return {
            key: manifest
            for key, manifest in self._objects.items()
            if key.kind is kind and namespace in (None, key.namespace)
        }

    def _bury(self, manifest: Manifest, version: float) -> None:
        """Up to that version, news of this object is old."""
        key, uid = Key.of(manifest), manifest["metadata"]["uid"]
        self._gone[uid] = max(version, self._gone.get(uid, 0))
        if len(self._gone) > _REMEMBERED_DELETIONS:
            self._gone.popitem(last=False)
        known = self._objects.get(key)
        if known and known["metadata"]["uid"] == uid and _version(known) <= version:
            self._set(key, None)

    def _set(self, key: Key, manifest: Manifest | None) -> None:
        before = _questions(key, self._objects.pop(key, None))
        after = _questions(key, manifest)
        if manifest:
            self._objects[key] = _slim(key.kind, manifest)
        for question in before - after:
            _discard(self._answers, question, key)
        for question in after:
            self._answers[question].add(key)
        if key.kind.is_ours:
            self._wake(key)
        for asker in {asker for question in before | after for asker in self._askers.get(question, ())}:
            self._wake(asker)


@dataclass(frozen=True)
class View:
    """Reads in one resource's namespace. What it returns is shared, and must not be changed."""

    store: Cache
    asker: Key

    def get(self, kind: Kind, name: str) -> Manifest | None:
        return next(iter(self._ask(kind, "name", name)), None)

    def all(self, kind: Kind) -> list[Manifest]:
        return self._ask(kind)

    def labelled(self, kind: Kind, labels: dict[str, str]) -> list[Manifest]:
        """The first label must be one of ours, and should be the most selective."""
        found = self._ask(kind, *next(iter(labels.items())))
        return [manifest for manifest in found if labels.items() <= manifest["metadata"]["labels"].items()]

    def referring_to(self, kind: Kind, inference: str) -> list[Manifest]:
        """The benchmarks or tunings of a SpeculativeInference."""
        return self._ask(kind, _INFERENCE_REF, inference)

    def _ask(self, kind: Kind, field: str = "", value: str = "") -> list[Manifest]:
        return self.store.answer(self.asker, _Question(kind, self.asker.namespace, field, value))


def _questions(key: Key, manifest: Manifest | None) -> set[_Question]:
    """All those that have this object among their answers."""
    if manifest is None:
        return set()
    labels = manifest["metadata"].get("labels", {})
    fields = {"": "", "name": key.name} | {name: labels[name] for name in labels if name.startswith(GROUP)}
    if reference := manifest.get("spec", {}).get("inferenceRef"):
        fields[_INFERENCE_REF] = reference["name"]
    return {_Question(key.kind, key.namespace, *field) for field in fields.items()}


def _slim(kind: Kind, manifest: Manifest) -> Manifest:
    """Without the bulk that no pass reads."""
    slim = manifest | {"metadata": _without(manifest["metadata"], "managedFields")}
    if kind in (Kind.DEPLOYMENT, Kind.JOB):
        slim["spec"] = _without(manifest["spec"], "template")
    elif kind is Kind.POD:
        slim["spec"] = _without(manifest["spec"], "containers", "initContainers", "volumes")
    elif kind is Kind.CONFIG_MAP:
        slim["data"] = _without(manifest.get("data", {}), RESULT_KEY)
    return slim


def _without(fields: Manifest, *names: str) -> Manifest:
    return {name: value for name, value in fields.items() if name not in names}


def _version(manifest: Manifest) -> int:
    return int(manifest["metadata"]["resourceVersion"])


def _discard(index: defaultdict[_Question, set[Key]], question: _Question, key: Key) -> None:
    index[question].discard(key)
    if not index[question]:
        del index[question]
