"""This module reads a pod's status: whether it serves, its last words, and what keeps it from starting."""

import re
from dataclasses import dataclass

from specinference.api.base import Manifest
from specinference.api.jobs import JobLine
from specinference.api.names import ENGINE_CONTAINER, ENGINE_PORT
from specinference.api.reasons import Reason
from specinference.controller.runtime.clock import seconds_since

SCHEDULER_PATIENCE_SECONDS = 20
"""A scheduler that exists has placed or refused a pod long before this."""

_PULL_FAILURES = (
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
    "RegistryUnavailable",
    "SignatureValidationFailed",
)
_CONFIG_FAILURES = ("CreateContainerConfigError", "CreateContainerError")


@dataclass(frozen=True)
class Obstacle:
    """An obstacle keeps a pod's containers from being started at all."""

    reason: Reason
    message: str
    is_failure: bool = False
    """An obstacle that is no failure may go by itself, as when a new node is on its way."""


def condition_of(manifest: Manifest, type: str) -> Manifest:
    """Returns a condition of any built-in object, or an empty one if it has none of this type."""
    conditions = manifest.get("status", {}).get("conditions") or ()
    return next((condition for condition in conditions if condition["type"] == type), {})


def is_leaving(pod: Manifest) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def is_draining(pod: Manifest) -> bool:
    """Tells whether it is leaving, and within its grace period. On a node that is lost, it never goes."""
    return is_leaving(pod) and seconds_since(pod["metadata"]["deletionTimestamp"]) < 0


def is_placed(pod: Manifest) -> bool:
    return bool(pod["spec"].get("nodeName"))


def has_ended(pod: Manifest) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def is_ready(pod: Manifest) -> bool:
    return condition_of(pod, "Ready").get("status") == "True" and not is_leaving(pod)


def url_of(pod: Manifest, port: int = ENGINE_PORT) -> str:
    """Returns the pod's own address. Its Service will not do: counters are a pod's own."""
    address = pod["status"]["podIP"]
    return f"http://{f'[{address}]' if ':' in address else address}:{port}"


def containers(pod: Manifest) -> dict[str, Manifest]:
    """Returns the status of each container by its name, init containers too."""
    status = pod.get("status", {})
    return {
        item["name"]: item
        for item in status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    }


def engine(pod: Manifest) -> Manifest:
    return containers(pod).get(ENGINE_CONTAINER, {})


def engine_images(pods: list[Manifest]) -> set[str]:
    """Returns the digests that these pods' engines really run. One tag can stand for several over time."""
    image_ids = (engine(pod).get("imageID") for pod in pods if not has_ended(pod))
    return {image_id.rpartition("@")[2] for image_id in image_ids if image_id}


def last_exit(container: Manifest) -> Manifest:
    """Returns how the container last ended, which is empty if it never has."""
    states = (container.get(state, {}).get("terminated") for state in ("state", "lastState"))
    return next(filter(None, states), {})


def last_words(container: Manifest) -> JobLine:
    """Returns the last line of a container of ours. The kubelet copies a short one into the status."""
    return next(reversed(JobLine.all_in(last_exit(container).get("message", ""))), JobLine())


def obstacle(pod: Manifest) -> Obstacle | None:
    if not is_placed(pod):
        return _placement_obstacle(pod)
    for container in containers(pod).values():
        waiting = container.get("state", {}).get("waiting", {})
        if waiting.get("reason") in _PULL_FAILURES:
            # The kubelet's own message alternates between two texts, and would keep the status moving.
            message = (
                f"The image {container['image']} cannot be pulled. Check its name and pod.imagePullSecrets; "
                f"`kubectl describe pod {pod['metadata']['name']}` has the registry's answer."
            )
            return Obstacle(Reason.IMAGE_PULL_FAILED, message, is_failure=True)
        if waiting.get("reason") in _CONFIG_FAILURES:
            cause = f"The container {container['name']} cannot start: {waiting.get('message')}."
            message = f"{cause} Create what it names, or correct the spec."
            return Obstacle(Reason.CONTAINER_NOT_CREATED, message)
    return None


def _placement_obstacle(pod: Manifest) -> Obstacle | None:
    scheduled = condition_of(pod, "PodScheduled")
    if gates := [gate["name"] for gate in pod["spec"].get("schedulingGates", ())]:
        message = f"The pod is held by the scheduling gate {' and '.join(gates)}. See the queue that set it."
        return Obstacle(Reason.UNSCHEDULABLE, message)
    if scheduled.get("status") == "False":
        # The scheduler goes on to say what else it tried, which helps nobody.
        verdict = re.split(" no new claims| preemption:", scheduled.get("message", ""))[0].rstrip(". ")
        return Obstacle(
            Reason.UNSCHEDULABLE, f"No node can take the pod: {verdict}. Add a node, or free one."
        )
    scheduler = pod["spec"].get("schedulerName", "default-scheduler")
    waited = seconds_since(pod["metadata"]["creationTimestamp"])
    if scheduler != "default-scheduler" and not scheduled and waited > SCHEDULER_PATIENCE_SECONDS:
        message = (
            f"No scheduler named {scheduler} has looked at the pod. Install it (AWS's Neuron chart does, "
            "with scheduler.enabled=true), set pod.schedulerName, or set hardware.allocation: DRA."
        )
        return Obstacle(Reason.UNSCHEDULABLE, message)
    return None
