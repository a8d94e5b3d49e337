"""`replicas.serving` moves between the variants, and takes an edit, without giving up more than one pod."""

import threading

import pytest

from tests.harness import specs
from tests.harness.fake_kubelet import role
from tests.harness.tenant import condition

NEW_WINDOW = {"numSpeculativeTokens": 6}


def six_on_a_node_for_six(tenant, kubelet, soak="1s"):
    pod = kubelet.add_node(f"six-{tenant.namespace}", 6)
    tenant.apply(specs.inference(replicas=specs.serving(6), rollout={"soak": soak}, pod=pod))


def ready_pods(tenant):
    status = tenant.get("SpeculativeInference", "pair")["status"]
    return status["baseline"]["readyReplicas"], status["speculative"]["readyReplicas"]


def test_on_a_full_node_five_pods_serve_at_every_moment_though_the_count_changes_halfway(tenant, kubelet):
    six_on_a_node_for_six(tenant, kubelet)
    tenant.ready(serving="baseline")

    with tenant.capacities() as counts:
        tenant.edit(traffic={"variant": "Speculative"})
        tenant.ready(serving="speculative")
    assert (ready_pods(tenant), min(counts)) == ((0, 6), 5)

    for count, wanted, fewest in ((9, "baseline", 5), (4, "speculative", 3)):
        with tenant.capacities() as counts:
            tenant.edit(traffic={"variant": wanted.title()})
            tenant.until("two new pods", lambda wanted=wanted: len(tenant.pods(wanted)) > 2)
            tenant.patch("SpeculativeInference", "pair", {"spec": {"replicas": count}}, "scale")
            tenant.wait(serving=wanted, where=lambda s, w=wanted, c=count: s[w]["readyReplicas"] == min(c, 6))
        assert min(counts) >= fewest
        tenant.edit(replicas={"serving": 6})
        tenant.ready()


def test_an_operator_that_is_killed_after_each_write_to_a_deployment_ends_it_all_the_same(stage):
    tenant, killed = stage.tenant, threading.Event()
    six_on_a_node_for_six(tenant, tenant.cluster.kubelet, soak="0s")
    stage.start()
    tenant.ready(serving="baseline")

    def generations():
        return [each["metadata"]["generation"] for each in tenant.list("Deployment")]

    seen = [generations()]

    def kill():
        if (now := generations()) not in seen:  # a new operator also applies what is already so
            seen.append(now)
            stage.operator.stop()
            killed.set()

    def has_ended():
        return condition(tenant.get("SpeculativeInference", "pair"))["reason"] == "Available" and (
            ready_pods(tenant) == (0, 6)
        )

    stage.proxy.after_write = kill
    with tenant.capacities() as counts:
        tenant.edit(traffic={"variant": "Speculative"})
        while tenant.until("a kill or the end", lambda: killed.is_set() or has_ended()) and killed.is_set():
            killed.clear()
            stage.start(wait=False)

    assert len(seen) > 12
    assert (tenant.front(), min(counts)) == ("speculative", 5)


def test_pods_that_never_become_ready_cost_one_pod_which_is_given_back(tenant, kubelet, script):
    script(speculative=lambda pod: kubelet.crash(pod, "", reason="OOMKilled"))
    six_on_a_node_for_six(tenant, kubelet)
    tenant.ready(serving="baseline")

    with tenant.capacities() as counts:
        tenant.edit(traffic={"variant": "Speculative"})
        stalled = tenant.wait(
            reason="HandoverFailed", where=lambda status: status["baseline"]["readyReplicas"] == 6
        )

    assert (min(counts), counts[-1], tenant.front(), tenant.pods("speculative")) == (5, 6, "baseline", [])
    assert "memory" in condition(stalled)["message"]
    assert tenant.event("HandoverFailed")["type"] == "Warning"

    script(speculative=kubelet.start)
    retry = condition(stalled)["message"].rpartition("`kubectl ")[2].rstrip("`.").split()
    tenant.cluster.kubectl(*retry, f"--namespace={tenant.namespace}")
    tenant.ready(serving="speculative")


def test_the_last_ready_pod_is_not_given_up(tenant, kubelet):
    pod = kubelet.add_node(f"one-{tenant.namespace}", 1)
    tenant.apply(specs.inference(replicas=specs.serving(1), pod=pod))
    kept = tenant.ready(serving="baseline") and tenant.pod_uids()

    tenant.edit(traffic={"variant": "Speculative"})

    assert "last ready pod" in condition(tenant.wait(reason="HandoverBlocked", serving="baseline"))["message"]
    assert tenant.pod_uids("baseline") == kept


@pytest.mark.parametrize("count", [1, 3])
def test_an_edit_soaks_on_its_first_pod_and_is_taken_back_if_that_fails(tenant, kubelet, count):
    traffic = {"variant": "Speculative"}
    tenant.apply(specs.inference(replicas=specs.serving(count), traffic=traffic, rollout={"soak": "1h"}))
    old = tenant.ready() and tenant.pod_uids()

    with tenant.capacities() as counts:
        tenant.edit(speculation=NEW_WINDOW)
        tenant.wait(reason="Soaking")
        [first] = (pod for pod in tenant.pods() if pod["metadata"]["uid"] not in old)
        kubelet.crash(first, "")
        tenant.wait(reason="CanaryFailed", where=lambda status: status["speculative"]["phase"] == "Ready")
        tenant.until("the pod to go", lambda: not tenant.get("Pod", first["metadata"]["name"]))
        assert all(window(pod, 4) for pod in tenant.pods())

        tenant.edit(speculation={"numSpeculativeTokens": 5}, rollout={"soak": "1s"})
        passed = tenant.ready()

    assert min(counts) == max(count - 1, 1)
    assert [(role(pod), window(pod, 5)) for pod in tenant.pods()] == [("speculative", True)] * count
    assert condition(passed, "CanaryPassed")["status"] == "True"


def window(pod, size):
    return f'"num_speculative_tokens":{size}' in "".join(pod["spec"]["containers"][0]["args"]).replace(
        " ", ""
    )


def test_an_edit_that_would_bar_the_serving_variant_waits_for_consent(tenant):
    pair = specs.inference(
        replicas=specs.serving(2), traffic={"variant": "Speculative"}, rollout=specs.NO_SOAK
    )
    tenant.apply(pair)
    pods = tenant.ready() and tenant.pod_uids()

    tenant.edit(speculation={"extraConfig": {"rejection_sample_method": "synthetic"}})

    assert (
        "allowLossy" in condition(tenant.wait(reason="LossyVerification", serving="speculative"))["message"]
    )
    assert tenant.pod_uids() == pods
    tenant.edit(traffic={"allowLossy": True})
    tenant.ready(serving="speculative")
