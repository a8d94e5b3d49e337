"""Posts Events. They are a courtesy: one that cannot be posted never fails a pass."""

import logging

from specinference.api.base import Manifest
from specinference.api.names import MANAGER
from specinference.cluster.client import ApiError, Client
from specinference.controller.common.context import Notice
from specinference.controller.runtime.cache import Key
from specinference.controller.runtime.clock import timestamp

log = logging.getLogger(__name__)

_MAX_MESSAGE_LENGTH = 1024


async def post(client: Client, subject: Manifest, notices: list[Notice]) -> None:
    for notice in notices:
        level = logging.WARNING if notice.is_warning else logging.INFO
        log.log(level, "%s: %s: %s", Key.of(subject), notice.reason, notice.message)
        try:
            await client.create(_event(subject, notice))
        except ApiError as error:
            log.warning("%s: the Event was not posted: %s", Key.of(subject), error)


def _event(subject: Manifest, notice: Notice) -> Manifest:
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
        "type": "Warning" if notice.is_warning else "Normal",
        "reason": notice.reason,
        "message": notice.message[:_MAX_MESSAGE_LENGTH],
        "source": {"component": MANAGER},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
