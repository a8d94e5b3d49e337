"""What follows from a spec, in pods, Jobs and digests."""

import json

import pytest

from specinference.api.jobs import PreflightPlan
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.manifests import revisions
from specinference.manifests.jobs import preflight_job
from specinference.manifests.model_pod import pod_template
from tests.harness.specs import inference, trainium_inference


def pod_of(resource, variant=Variant.SPECULATIVE):
    return pod_template(SpeculativeInference.parse(resource), variant, "ours")["spec"]


def spec_of(**changes):
    return SpeculativeInference.parse(trainium_inference(**changes)).spec


def shape_of(variant, **changes):
    return json.loads(pod_of(trainium_inference(**changes), variant)["initContainers"][1]["args"][-1])[
        "compiled"
    ]


@pytest.mark.parametrize(
    ("instance", "tensor_parallel_size", "devices", "scheduler"),
    [
        ("trn2.48xlarge", 4, 1, None),
        ("trn2.48xlarge", 8, 4, "my-scheduler"),
        ("trn2.48xlarge", 16, 4, "my-scheduler"),
        ("trn2.48xlarge", 32, 8, "my-scheduler"),
        ("trn2.48xlarge", 64, 16, None),
        ("trn2.3xlarge", 4, 1, None),
        ("trn1.2xlarge", 2, 1, None),
        ("trn1.32xlarge", 4, 4, "my-scheduler"),
        ("trn1n.32xlarge", 32, 16, None),
        ("inf2.xlarge", 2, 1, None),
        ("inf2.24xlarge", 6, 3, "my-scheduler"),
        ("inf2.48xlarge", 24, 12, None),
    ],
)
def test_devices_are_a_connected_set(instance, tensor_parallel_size, devices, scheduler):
    pod = pod_of(
        trainium_inference(
            hardware={"instanceType": instance}, engine={"tensorParallelSize": tensor_parallel_size}
        )
    )

    resources = pod["containers"][0]["resources"]
    assert (
        resources["requests"]["aws.amazon.com/neuron"]
        == resources["limits"]["aws.amazon.com/neuron"]
        == str(devices)
    )
    assert pod.get("schedulerName") == scheduler


def test_what_is_derived_can_be_overridden():
    engine = {
        "resources": {"limits": {"cpu": 8, "aws.amazon.com/neuron": 16}},
        "env": [{"name": "VLLM_USE_V1", "value": "1"}],
    }
    pod = pod_of(
        trainium_inference(
            engine=engine, pod={"schedulerName": "mine"}, speculation={"extraConfig": {"method": "eagle"}}
        )
    )

    [container] = pod["containers"]
    assert container["resources"] == {"limits": {"cpu": "8", "aws.amazon.com/neuron": "16"}}
    assert {"name": "VLLM_USE_V1", "value": "1"} in container["env"]
    assert json.loads(container["args"][-1])["method"] == "eagle"
    assert pod["schedulerName"] == "mine"


def test_without_hardware_nothing_is_derived():
    pod = pod_of(inference())
    assert not {"nodeSelector", "tolerations", "schedulerName"} & pod.keys()
    assert "resources" not in pod["containers"][0]


def test_a_job_inherits_identity_and_never_placement():
    settings = {
        "serviceAccountName": "models",
        "imagePullPolicy": "Never",
        "nodeSelector": {"a": "b"},
        "priorityClassName": "high",
    }
    resource = SpeculativeInference.parse(
        trainium_inference(pod=settings | {"env": [{"name": "HF_ENDPOINT", "value": "x"}]})
    )

    pod = preflight_job("job", resource, PreflightPlan.of(resource.spec), "ours")["spec"]["template"]["spec"]

    assert (pod["serviceAccountName"], pod["containers"][0]["imagePullPolicy"]) == ("models", "Never")
    assert {"name": "HF_ENDPOINT", "value": "x"} in pod["containers"][0]["env"]
    assert not {"nodeSelector", "tolerations", "priorityClassName", "schedulerName"} & pod.keys()
    assert "neuron" not in json.dumps(pod["containers"][0]["resources"])


def test_the_compile_cache_is_keyed_by_what_shapes_a_compile():
    window, flags = {"numSpeculativeTokens": 9}, {"env": [{"name": "NEURON_CC_FLAGS", "value": "-O1"}]}

    assert shape_of(Variant.BASELINE, speculation=window) == shape_of(Variant.BASELINE)
    assert shape_of(Variant.SPECULATIVE, speculation=window) != shape_of(Variant.SPECULATIVE)
    assert shape_of(Variant.BASELINE, engine=flags) != shape_of(Variant.BASELINE)
    assert shape_of(Variant.BASELINE, servedModelName="other") == shape_of(Variant.BASELINE)


def test_stored_digests_keep_their_values():
    """If these change, an upgrade restarts every model and makes every verdict stale."""
    spec = spec_of()
    assert (revisions.shared_hash(spec), revisions.speculation_hash(spec), revisions.pod_hash(spec)) == (
        "846019f601",
        "cd7be411aa",
        "846019f601",
    )


@pytest.mark.parametrize(
    ("changes", "moves"),
    [
        ({"replicas": {"baseline": 0}, "traffic": {"allowGreedy": True}, "metrics": {"cloudWatch": {}}}, []),
        ({"speculation": {"method": "DraftModel"}, "hardware": {"allocation": "DevicePlugin"}}, []),
        ({"speculation": {"numSpeculativeTokens": 8}}, ["speculation_hash"]),
        ({"pod": {"labels": {"team": "a"}}, "engine": {"startupTimeout": "9h"}}, ["pod_hash"]),
        ({"engine": {"maxNumSeqs": 8}}, ["shared_hash", "pod_hash"]),
    ],
)
def test_a_digest_moves_only_with_what_it_covers(changes, moves):
    digests = (revisions.shared_hash, revisions.speculation_hash, revisions.pod_hash)
    assert [digest.__name__ for digest in digests if digest(spec_of(**changes)) != digest(spec_of())] == moves
