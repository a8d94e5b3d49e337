"""The kinds of Kubernetes object that we read or write."""

from enum import Enum

from specinference.api.base import Manifest
from specinference.api.names import API_VERSION


class Kind(Enum):
    INFERENCE = (API_VERSION, "SpeculativeInference")
    BENCHMARK = (API_VERSION, "SpeculativeBenchmark")
    TUNING = (API_VERSION, "SpeculativeTuning")
    AUTOSCALER = ("autoscaling/v2", "HorizontalPodAutoscaler")
    CLAIM_TEMPLATE = ("resource.k8s.io/v1", "ResourceClaimTemplate")
    CONFIG_MAP = ("v1", "ConfigMap")
    DEPLOYMENT = ("apps/v1", "Deployment")
    DISRUPTION_BUDGET = ("policy/v1", "PodDisruptionBudget")
    ENDPOINT_SLICE = ("discovery.k8s.io/v1", "EndpointSlice")
    EVENT = ("v1", "Event")
    JOB = ("batch/v1", "Job")
    LEASE = ("coordination.k8s.io/v1", "Lease")
    POD = ("v1", "Pod")
    SERVICE = ("v1", "Service")

    def __init__(self, api_version: str, kind: str) -> None:
        self.api_version = api_version
        self.kind = kind
        self.group, _, self.version = api_version.rpartition("/")
        self.plural = f"{kind.lower()}s"
        self.is_ours = api_version == API_VERSION

    def __str__(self) -> str:
        return self.kind

    @classmethod
    def of(cls, manifest: Manifest) -> "Kind":
        return _BY_TYPE[manifest["apiVersion"], manifest["kind"]]


_BY_TYPE = {kind.value: kind for kind in Kind}
