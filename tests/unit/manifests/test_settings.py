"""The fields for the pod and the front Service, and which hashes each of them enters."""

import pytest

from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.manifests.inference import children
from specinference.manifests.model_pod import pod_template
from specinference.manifests.revisions import pod_hash, shared_hash, speculation_hash
from tests.harness.specs import SPREAD, TABLE, TEMPLATE_VOLUME, inference, with_method

HASHES = {"pod": pod_hash, "shared": shared_hash, "speculation": speculation_hash}


def pod_of(resource, variant=Variant.BASELINE):
    return pod_template(SpeculativeInference.parse(resource), variant, "ours")["spec"]


def changed(before, after):
    specs = [SpeculativeInference.parse(resource).spec for resource in (before, after)]
    return {name for name, hashed in HASHES.items() if len(set(map(hashed, specs))) > 1}


@pytest.mark.parametrize(
    ("change", "hashes"),
    [
        ({"service": {"annotations": {"a": "b"}}}, set()),
        ({"traffic": {"allowLossy": True}}, set()),
        ({"engine": {"version": "0.9.1"}}, set()),
        ({"engine": {"version": "0.32.0"}}, {"speculation"}),
        ({"speculation": {"windowByBatchSize": TABLE}}, {"speculation"}),
        ({"pod": {"topologySpreadConstraints": [SPREAD]}}, {"pod"}),
        ({"pod": {"runtimeClassName": "nvidia"}}, {"pod", "shared"}),
        ({"pod": TEMPLATE_VOLUME["pod"]}, {"pod", "shared"}),
        (TEMPLATE_VOLUME, {"pod", "shared"}),
    ],
)
def test_a_field_enters_only_the_hashes_of_what_it_changes(change, hashes):
    assert changed(inference(), inference(**change)) == hashes


def test_a_version_that_changes_no_command_line_enters_no_hash():
    tagged = {"image": "vllm/vllm-openai:v0.32.0"}
    assert not changed(*(inference(engine={"version": version}) for version in ("0.20", "0.32")))
    assert not changed(inference(engine=tagged), inference(engine=tagged | {"version": "0.32.0"}))
    assert not changed(with_method("Ngram"), with_method("Ngram", engine={"version": "0.32"}))


@pytest.mark.parametrize("variant", Variant)
def test_a_volume_is_mounted_in_the_engine_alone(variant):
    pod = pod_of(inference(**TEMPLATE_VOLUME), variant)

    [mount] = TEMPLATE_VOLUME["engine"]["volumeMounts"]
    assert TEMPLATE_VOLUME["pod"]["volumes"][0] in pod["volumes"]
    assert [
        each["name"] for each in pod["initContainers"] + pod["containers"] if mount in each["volumeMounts"]
    ] == ["vllm"]


@pytest.mark.parametrize("read_only", [True, None])
def test_a_claim_that_also_holds_the_model_is_listed_once(read_only):
    volume = {"name": "adapters", "persistentVolumeClaim": {"claimName": "store", "readOnly": read_only}}
    mounts = [{"name": "adapters", "mountPath": "/adapters"}]

    pod = pod_of(
        inference(model="pvc://store/target", pod={"volumes": [volume]}, engine={"volumeMounts": mounts})
    )

    [claim] = [each for each in pod["volumes"] if "persistentVolumeClaim" in each]
    mount = pod["containers"][0]["volumeMounts"][-1]
    assert (mount["name"], mount["mountPath"], mount.get("readOnly")) == (
        claim["name"],
        "/adapters",
        read_only,
    )
    assert claim["persistentVolumeClaim"].get("readOnly") is read_only


def test_a_spread_counts_the_variants_own_pods_unless_it_says_otherwise():
    own = SPREAD | {"labelSelector": {"matchLabels": {"team": "a"}}}
    pod = pod_of(inference(pod={"topologySpreadConstraints": [SPREAD, own], "runtimeClassName": "nvidia"}))

    default, given = pod["topologySpreadConstraints"]
    assert default["labelSelector"]["matchLabels"]["specinference.io/variant"] == "baseline"
    assert (given, pod["runtimeClassName"]) == (own, "nvidia")


def test_only_the_front_service_gets_the_annotations():
    resource = SpeculativeInference.parse(inference(service={"annotations": {"a": "b"}}))
    annotated = [
        each for each in children(resource, "ours", Variant.BASELINE) if "annotations" in each["metadata"]
    ]
    assert [(each["kind"], each["metadata"]["name"]) for each in annotated] == [("Service", "pair")]
