"""A canary is the variant that tries a change before its twin gets it. Its Deployment holds how far it is."""

from enum import StrEnum
from typing import Self

from pydantic import Field

from specinference.api.base import Manifest, Stored
from specinference.controller.common import pods


class CanaryPhase(StrEnum):
    STARTING = "Starting"
    SOAKING = "Soaking"
    PASSED = "Passed"
    FAILED = "Failed"


class Canary(Stored):
    phase: CanaryPhase = CanaryPhase.STARTING
    pods: dict[str, str] = Field(default_factory=dict)
    """While it soaks, this has each pod's UID with a mark that changes if the pod stumbles."""
    since: str | None = None
    """The soak's clock starts when the front Service has been told."""
    failed_pod: str | None = None
    cause: str | None = None
    """This says why its pod never started."""

    @property
    def failure(self) -> str:
        if self.failed_pod:
            return f"Its pod {self.failed_pod} did not stay ready."
        return self.cause or "It was scaled to 0."

    @classmethod
    def soaking(cls, ready_pods: list[Manifest]) -> Self:
        marks = {pod["metadata"]["uid"]: _mark(pod) for pod in ready_pods}
        return cls(phase=CanaryPhase.SOAKING, pods=marks)

    def checked(self, variant_pods: list[Manifest]) -> Self:
        """Returns the canary as its pods now show it. A failure counts even if nobody was watching then."""
        if self.phase is not CanaryPhase.SOAKING:
            return self
        # A pod that was deleted or drained proves nothing either way, so its successor starts afresh.
        left = [pod for pod in variant_pods if pod["metadata"]["uid"] in self.pods and not _is_evicted(pod)]
        for pod in left:
            if not pods.is_ready(pod) or _mark(pod) != self.pods[pod["metadata"]["uid"]]:
                return type(self)(phase=CanaryPhase.FAILED, failed_pod=pod["metadata"]["name"])
        return self if len(left) == len(self.pods) else type(self)()


def _mark(pod: Manifest) -> str:
    ready_since = pods.condition_of(pod, "Ready").get("lastTransitionTime")
    return f"{pods.engine(pod).get('restartCount', 0)}/{ready_since}"


def _is_evicted(pod: Manifest) -> bool:
    return pods.condition_of(pod, "DisruptionTarget").get("status") == "True"
