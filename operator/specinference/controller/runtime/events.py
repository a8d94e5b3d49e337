"""The recorder posts Events in the background. They are a courtesy, so none ever holds up a reconcile."""

import asyncio
import logging
from dataclasses import dataclass

from specinference.api.base import Manifest
from specinference.api.names import MANAGER
from specinference.cluster.client import ApiError, Client
from specinference.controller.runtime.cache import Key
from specinference.controller.runtime.clock import timestamp

log = logging.getLogger(__name__)

_MAX_MESSAGE_LENGTH = 1024
_MAX_BACKLOG = 5000


@dataclass(frozen=True)
class Event:
    reason: str
    message: str
    is_warning: bool = False


class Recorder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._backlog: asyncio.Queue[Manifest] = asyncio.Queue(_MAX_BACKLOG)

    def record(self, subject: Manifest, event: Event) -> None:
        level = logging.WARNING if event.is_warning else logging.INFO
        log.log(level, "%s: %s: %s", Key.of(subject), event.reason, event.message)
        if not self._backlog.full():
            self._backlog.put_nowait(_manifest(subject, event))

    async def run(self) -> None:
        """Posts one Event at a time, so that they keep their order."""
        while True:
            event = await self._backlog.get()
            try:
                await self._client.create(event)
            except ApiError as error:
                log.warning("the Event %s was not posted: %s", event["reason"], error)


def _manifest(subject: Manifest, event: Event) -> Manifest:
    metadata, now = subject["metadata"], timestamp()
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "generateName": f"{metadata['name'][:50].rstrip('-.')}-",
            "namespace": metadata["namespace"],
        },
        "involvedObject": {
            **{field: subject[field] for field in ("apiVersion", "kind")},
            **{field: metadata[field] for field in ("name", "namespace", "uid")},
        },
        "type": "Warning" if event.is_warning else "Normal",
        "reason": event.reason,
        "message": event.message[:_MAX_MESSAGE_LENGTH],
        "source": {"component": MANAGER},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
