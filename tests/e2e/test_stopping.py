"""A pod that has no streams to finish goes when it is deleted, however far its start has come."""

import pytest

from specinference import DEFAULT_IMAGE
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.manifests.model_pod import pod_template
from specinference.manifests.parts import OUR_UID
from tests.e2e import stand_in

FOR_EVER = 3600
"""As a grace period, it leaves SIGTERM as the only way for a pod to go while the test waits."""


@pytest.fixture(scope="module")
def tenant(module_tenant, tmp_path_factory):
    stand_in.add_models(module_tenant, tmp_path_factory.mktemp("models"))
    return module_tenant


def start_pod(tenant, name, *, engine_user=OUR_UID, **variables):
    """Starts a model pod without a Deployment, so that nothing replaces it."""
    env = [{"name": key, "value": str(value)} for key, value in variables.items()]
    inference = SpeculativeInference.parse(stand_in.pair(engine={"env": env}))
    spec = pod_template(inference, Variant.BASELINE, DEFAULT_IMAGE)["spec"]
    spec["containers"][0]["securityContext"] |= {"runAsUser": engine_user, "runAsGroup": engine_user}
    tenant.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})


def wait_until_started(tenant, name, container, restarts=0):
    def has_started():
        status = tenant.get("Pod", name)["status"]
        return any(
            each["name"] == container and each.get("containerID") and each["restartCount"] >= restarts
            for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
        )

    tenant.until(f"{container} to start", has_started)


@pytest.mark.parametrize(
    ("name", "container", "restarts", "variables"),
    [
        ("beginning", "metrics", 0, {"STAND_IN_IMPORT_SECONDS": FOR_EVER}),
        ("fetching", "fetch", 0, {"STAND_IN_IMPORT_SECONDS": FOR_EVER}),
        ("importing", "vllm", 0, {"STAND_IN_IMPORT_SECONDS": FOR_EVER}),
        ("crashing", "vllm", 1, {"STAND_IN_CRASH": "RuntimeError: no device"}),
    ],
)
def test_a_pod_that_is_starting_does_not_wait_for_its_grace_period(
    tenant, name, container, restarts, variables
):
    start_pod(tenant, name, **variables)
    wait_until_started(tenant, name, container, restarts)

    tenant.delete("Pod", name, grace_period=FOR_EVER)

    tenant.until("the pod to go", lambda: not tenant.get("Pod", name))


@pytest.mark.parametrize("user", [0, OUR_UID])
def test_the_engine_cannot_read_the_variables_or_the_mounts_of_the_sidecar(tenant, user):
    """The sidecar's own user and group are the hard case, and root can change to them."""
    name = f"user-{user}"
    start_pod(tenant, name, engine_user=user)
    wait_until_started(tenant, name, "vllm")

    def in_engine(*command):
        place = (f"--namespace={tenant.namespace}", "--container=vllm")
        return tenant.cluster.kubectl("exec", name, *place, "--", *command, check=False)

    sidecar = in_engine("sh", "-c", "grep -l 'engine-ur[l]' /proc/[0-9]*/cmdline").stdout.split()[0]
    for part in ("environ", "root/etc/passwd"):
        assert "Permission denied" in in_engine("cat", sidecar.replace("cmdline", part)).stderr
