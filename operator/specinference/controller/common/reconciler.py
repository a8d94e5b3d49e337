"""One pass over one resource, whatever its kind: parse it, reconcile it, write its status, post Events."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from pydantic import ValidationError

from specinference.api.base import Manifest
from specinference.api.kinds import Kind
from specinference.api.problems import problems
from specinference.api.resources import (
    Resource,
    SpeculativeBenchmark,
    SpeculativeInference,
    SpeculativeTuning,
)
from specinference.api.status import READY, RECONCILING, STALLED, Status
from specinference.cluster.client import ApiError, Client
from specinference.controller.benchmark.reconcile import reconcile as reconcile_benchmark
from specinference.controller.common import metrics
from specinference.controller.common.context import Context, Memory, NameConflictError, Notice, Settings
from specinference.controller.common.result import Result, interrupted, reconciling, stalled
from specinference.controller.inference.reconcile import reconcile as reconcile_inference
from specinference.controller.runtime import events
from specinference.controller.runtime.cache import Cache, Key, View
from specinference.controller.runtime.clock import timestamp
from specinference.controller.tuning.reconcile import reconcile as reconcile_tuning

log = logging.getLogger(__name__)

Reconcile = Callable[[Any, Context], Awaitable[Result[Any]]]

RECONCILERS: dict[Kind, tuple[type[Resource[Any, Any]], Reconcile]] = {
    Kind.INFERENCE: (SpeculativeInference, reconcile_inference),
    Kind.BENCHMARK: (SpeculativeBenchmark, reconcile_benchmark),
    Kind.TUNING: (SpeculativeTuning, reconcile_tuning),
}

_UNWATCHED_CURE_SECONDS = 15
"""No watch tells us when someone else's object is deleted, or a quota is raised."""
_ORDINARY_PROGRESS = {
    *("Checking", "Pending", "Downloading", "Compiling", "Loading", "Updating"),
    *("WaitingForPods", "Queued", "Running", "Replaying", "Trying"),
}
"""Any other reason to be Reconciling is a failure that is being retried, and so worth a Warning."""


@dataclass
class Passes:
    settings: Settings
    client: Client
    store: Cache
    _memories: dict[Key, Memory] = field(default_factory=dict)

    async def run(self, key: Key) -> float | None:
        """Returns the seconds after which another pass is due. Raises what a retry may cure."""
        view = self.store.view(key)
        live = view.get(key.kind, key.name) if self.store.holds(key) else None
        if live is None or "deletionTimestamp" in live["metadata"]:
            self._memories.pop(key, None)
            metrics.forget(key)
            return None

        before = RECONCILERS[key.kind][0].status_of(live)
        notices: list[Notice] = []
        try:
            outcome = await self._reconcile(live, before, view, notices)
            status = outcome.final_status(before, live["metadata"]["generation"], timestamp())
            if (dumped := status.dump()) != before.dump():
                self.store.put(await self.client.replace_status(live, dumped))
                notices += _transition(before, status)
            metrics.record(key, status)
            return outcome.again_in
        finally:  # what was done is announced even if the rest of the pass failed
            await events.post(self.client, live, notices)

    async def _reconcile(
        self, live: Manifest, before: Status, view: View, notices: list[Notice]
    ) -> Result[Any]:
        model, reconcile = RECONCILERS[view.asker.kind]
        try:
            resource = model.parse(live | {"status": before})
        except ValidationError as error:
            return interrupted(before, stalled("InvalidSpec", "; ".join(map(str, problems(model, error)))))

        memory = self._memories.setdefault(view.asker, Memory())
        context = Context(resource, self.settings, self.client, self.store, view, memory, notices)
        try:
            return await reconcile(resource, context)
        except NameConflictError as error:
            return interrupted(before, stalled("NameConflict", str(error)), _UNWATCHED_CURE_SECONDS)
        except ApiError as error:
            message = f"The API server refused a child: {error}"
            if error.is_invalid:
                return interrupted(before, stalled("InvalidSpec", message))
            if error.status == HTTPStatus.FORBIDDEN:
                return interrupted(before, reconciling("Forbidden", message), _UNWATCHED_CURE_SECONDS)
            raise


def _transition(before: Status, after: Status) -> list[Notice]:
    old, new = before.condition(READY), after.condition(READY)
    if new is None or (old and (old.status, old.reason) == (new.status, new.reason)):
        return []
    is_retrying = after.holds(RECONCILING) and new.reason not in _ORDINARY_PROGRESS
    return [Notice(new.reason, new.message, is_warning=is_retrying or after.holds(STALLED))]
