"""The operator's own Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

from specinference.api.inference_status import InferenceStatus
from specinference.api.kinds import Kind
from specinference.api.profiles import Variant
from specinference.api.status import READY, STALLED, Status
from specinference.controller.runtime.cache import Key

# Prometheus gives the label `namespace` to the operator's own pod.
_RESOURCE = ["kind", "resource_namespace", "name"]

RECONCILES = Counter("specinference_reconciles", "Passes over a resource.", ["kind", "result"])
DURATION = Histogram("specinference_reconcile_duration_seconds", "How long a pass took.", ["kind"])
QUEUE_DEPTH = Gauge("specinference_workqueue_depth", "Resources that wait for a pass.")
HEARTBEAT = Gauge(
    "specinference_last_heartbeat_timestamp_seconds", "When the workers were last seen healthy."
)
_READY = Gauge("specinference_resource_ready", "1 while the resource is Ready.", _RESOURCE)
_STALLED = Gauge("specinference_resource_stalled", "1 while the resource is Stalled.", _RESOURCE)
_SERVING = Gauge(
    "specinference_serving",
    "1 for the variant behind the front Service.",
    ["resource_namespace", "inference", "variant"],
)


def record(key: Key, status: Status) -> None:
    _READY.labels(*key).set(status.holds(READY))
    _STALLED.labels(*key).set(status.holds(STALLED))
    if isinstance(status, InferenceStatus):
        for variant in Variant:
            _SERVING.labels(key.namespace, key.name, variant).set(status.serving is variant)


def forget(key: Key) -> None:
    _READY.remove(*key)
    _STALLED.remove(*key)
    if key.kind is Kind.INFERENCE:
        for variant in Variant:
            _SERVING.remove(key.namespace, key.name, variant)
