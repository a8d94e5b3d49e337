"""What a reconciler gets for one pass: reads from the store, and careful writes to its children."""

import logging
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from specinference.api.base import Manifest, digest
from specinference.api.kinds import Kind
from specinference.api.names import GROUP, MANAGER, label_value
from specinference.api.resources import Resource
from specinference.cluster.client import ApiError, Client
from specinference.controller.runtime.cache import Cache, Key, View
from specinference.manifests.parts import owner_reference

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    image: str
    """Ours, for sidecars and Jobs."""
    namespaces: tuple[str, ...] = ()
    """None means all."""
    service_account: str | None = None
    """The operator's own, as NAMESPACE/NAME. No pod of a user may run as it."""
    stall_seconds: int = 300
    """A pass that takes longer fails the liveness probe. It makes some ten requests of at most 30 s each."""
    replay_image: str | None = None
    """Ours with torch. None means the one that follows from `image`."""


@dataclass(frozen=True)
class Notice:
    """Becomes an Event."""

    reason: str
    message: str
    is_warning: bool = False


@dataclass
class Memory:
    """What one resource's passes remember to save requests. Losing it changes nothing but their number."""

    applied: dict[Key, tuple[str, object]] = field(default_factory=dict)
    """For each child: what we last applied, and the object that this gave."""
    diagnoses: dict[tuple[str, str], str] = field(default_factory=dict)
    """By pod UID and the time of the crash."""


class NameConflictError(Exception):
    pass


@dataclass
class Context:
    parent: Resource[Any, Any]
    settings: Settings
    client: Client
    store: Cache
    view: View
    memory: Memory
    notices: list[Notice]
    _unwatched: dict[Key, Manifest | None] = field(default_factory=dict)

    def announce(self, reason: str, message: str) -> None:
        self.notices.append(Notice(reason, message))

    def warn(self, reason: str, message: str) -> None:
        self.notices.append(Notice(reason, message, is_warning=True))

    async def child(self, kind: Kind, name: str) -> Manifest | None:
        """The child of that name, if it exists. Raises NameConflictError if it is someone else's."""
        live = self.view.get(kind, name) or await self._look_up(kind, name)
        if live and not self._may_own(live):
            raise NameConflictError(
                f"The {kind} {name} belongs to someone else. Delete it, or give this resource another name."
            )
        return live

    async def children(self, kind: Kind, labels: dict[str, str]) -> list[Manifest]:
        """The children with these labels. One that has lost its owner, as in a restore, is adopted."""
        found = []
        for live in self.view.labelled(kind, labels):
            if not live["metadata"].get("ownerReferences"):
                await self._confirm_parent()
                patch = {"metadata": {"ownerReferences": [owner_reference(self.parent)]}}
                found.append(await self.merge(live, patch))
            elif self._owns(live):
                found.append(live)
        return found

    async def apply(self, manifest: Manifest) -> None:
        """Sends nothing if neither the manifest nor the child has changed since we last applied it."""
        key, intent = Key.of(manifest), digest(manifest)
        live = await self.child(key.kind, key.name)
        if live and self.memory.applied.get(key) == (intent, _fingerprint(live)):
            return
        applied = await (
            self._adopt(manifest) if live and not self._owns(live) else self.client.apply(manifest)
        )
        log.debug("applied %s", key)
        self.memory.applied[key] = intent, _fingerprint(applied)
        if key.kind is not Kind.CLAIM_TEMPLATE:  # not watched: a cluster may lack the kind
            self.store.put(applied)

    async def merge(self, live: Manifest, patch: Manifest) -> Manifest:
        merged = await self.client.merge(live, patch)
        self.store.put(merged)
        return merged

    async def delete(self, live: Manifest) -> None:
        await self.client.delete(live)
        self.store.remove(live, for_good=True)
        self.memory.applied.pop(Key.of(live), None)

    async def _look_up(self, kind: Kind, name: str) -> Manifest | None:
        """The store holds only objects with our label, so it cannot tell that a name is free."""
        key = Key(kind, self.view.asker.namespace, name)
        if key not in self._unwatched:
            self._unwatched[key] = await self.client.get(*key)
        return self._unwatched[key]

    async def _adopt(self, manifest: Manifest) -> Manifest:
        """Whoever restored the object owns its fields too, and would keep alive those that we later drop."""
        await self._confirm_parent()
        applied = await self.client.apply(manifest)
        ours = [entry for entry in applied["metadata"]["managedFields"] if entry["manager"] == MANAGER]
        return await self.client.merge(applied, {"metadata": {"managedFields": ours}})

    async def _confirm_parent(self) -> None:
        """Before an adoption. We may hear of the orphans of `delete --cascade=orphan` before we hear of the
        deletion, and an owner that is gone would take them with it."""
        metadata = (await self.client.get(*self.view.asker) or {}).get("metadata", {})
        if metadata.get("uid") != self.parent.metadata.uid or "deletionTimestamp" in metadata:
            raise ApiError(HTTPStatus.GONE, "it has been deleted, and adopts nothing")

    def _owns(self, live: Manifest) -> bool:
        owners = live["metadata"].get("ownerReferences", [])
        return any(owner["uid"] == self.parent.metadata.uid for owner in owners)

    def _may_own(self, live: Manifest) -> bool:
        """Ours, left by an earlier resource of our name, or without an owner but labelled as ours."""
        if owners := live["metadata"].get("ownerReferences"):
            return any(
                (owner["kind"], owner["name"]) == (self.parent.kind, self.parent.name) for owner in owners
            )
        labels = live["metadata"].get("labels", {})
        ours = (value for name, value in labels.items() if name.startswith(f"{GROUP}/"))
        return label_value(self.parent.name) in ours


def _fingerprint(live: Manifest) -> object:
    """Changes with all that we apply, and not with the status."""
    metadata = live["metadata"]
    version = metadata.get("generation") or metadata["resourceVersion"]
    return metadata["uid"], version, metadata.get("labels"), metadata.get("ownerReferences")
