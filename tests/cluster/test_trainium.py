"""The Trainium pair on a node that only says it is a trn2.48xlarge, placed by the real scheduler."""

import pytest

from specinference.api.profiles import Profile
from tests.harness import specs
from tests.harness.tenant import INFERENCE, condition


@pytest.fixture
def node(tenant, kubelet):
    name = f"trn2-{tenant.namespace}"
    tenant.cluster.add_trn2_node(name)
    kubelet.serve_node(name)
    yield name
    tenant.cluster.delete("Node", name, None)
    tenant.cluster.delete("ResourceSlice", f"{name}-neuron", None)


def test_the_two_pods_take_eight_devices_each_and_fill_the_node(tenant, node):
    tenant.apply(specs.trainium_inference())

    assert "Without cache.claimName" in condition(tenant.ready("qwen3"))["message"]
    assert tenant.event("NoCache", "qwen3")["type"] == "Warning"
    for pod in tenant.pods(name="qwen3"):
        assert (pod["spec"]["nodeName"], pod["spec"]["schedulerName"]) == (node, "my-scheduler")
        assert pod["spec"]["containers"][0]["resources"]["limits"] == {"aws.amazon.com/neuron": "8"}

    tenant.edit("qwen3", replicas={"speculative": 2})
    full = tenant.wait("qwen3", reason="Unschedulable")
    assert "Insufficient aws.amazon.com/neuron" in (message := full["status"]["speculative"]["message"])
    assert "deallocate" not in message

    tenant.edit("qwen3", replicas={"baseline": 0})
    tenant.ready("qwen3", where=lambda status: status["speculative"]["readyReplicas"] == 2)
    tenant.delete(INFERENCE, "qwen3")


def test_the_status_says_when_aws_does_not_support_the_image_on_the_instance(tenant):
    engine = {"image": Profile.NEURON_NATIVE.traits.example_image}
    hardware = {"instanceType": "trn1.32xlarge"}
    tenant.apply(specs.trainium_inference(engine=engine, hardware=hardware, speculation={"method": "Eagle3"}))

    assert "does not support this engine.image on trn1.32xlarge" in condition(tenant.wait("qwen3"))["message"]


def test_under_dra_each_pod_gets_one_connected_group(tenant, node):
    tenant.apply(specs.trainium_inference(hardware={"allocation": "DRA"}))
    tenant.ready("qwen3")

    allocations = [
        claim["status"]["allocation"]["devices"]["results"] for claim in tenant.list("ResourceClaim")
    ]
    devices = [
        sorted(int(result["device"].rpartition("-")[2]) for result in results) for results in allocations
    ]
    assert sorted(devices) == [list(range(8)), list(range(8, 16))]
