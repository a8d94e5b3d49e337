"""Failover and the override work whatever else is wrong, and the status tells the truth meanwhile."""

import contextlib

import pytest

from tests.harness import specs
from tests.harness.admission import broken_webhook, full_quota, policy_refusing
from tests.harness.tenant import BENCHMARK, condition

NEW_IMAGE = {"engine": {"image": "localhost/vllm:2"}}
NEW_MODEL = {"model": "acme/other"}
HAS_NEW_IMAGE = "object.spec.template.spec.containers[0].image.endsWith(':2')"


@pytest.fixture
def pair(tenant):
    tenant.apply(specs.inference(rollout=specs.NO_SOAK))
    tenant.ready(serving="baseline")
    tenant.until("the preflight Job to go", lambda: not tenant.list("Job"))


def front_moves_to(tenant, variant):
    tenant.until(f"the front Service to select {variant}", lambda: tenant.front() == variant)


def failover_and_override_work(tenant, kubelet, **status):
    def served_by(variant):
        front_moves_to(tenant, variant)
        if status:
            tenant.wait(serving=variant, **status)

    tenant.annotate(traffic_override="speculative")
    served_by("speculative")
    tenant.annotate(traffic_override=None)
    served_by("baseline")
    kubelet.run(tenant.pod("baseline"), ready=False)
    served_by("speculative")
    kubelet.run(tenant.pod("baseline"))


TROUBLES = {
    "a quota on Jobs": (
        lambda tenant: full_quota(tenant, "jobs.batch"),
        NEW_MODEL,
        "Forbidden",
        "exceeded quota",
    ),
    "a webhook that is down": (
        lambda tenant: broken_webhook(tenant, "jobs"),
        NEW_MODEL,
        "RequestFailed",
        "webhook",
    ),
    "a policy on images": (
        lambda tenant: policy_refusing(tenant, "deployments", HAS_NEW_IMAGE),
        NEW_IMAGE,
        "Forbidden",
        "not today",
    ),
}


@pytest.mark.parametrize(("trouble", "edit", "reason", "cause"), TROUBLES.values(), ids=TROUBLES)
def test_traffic_moves_while_an_edit_is_refused(tenant, kubelet, pair, trouble, edit, reason, cause):
    pods = tenant.pod_uids()
    with trouble(tenant):
        tenant.edit(**edit)
        assert cause in condition(tenant.wait(reason=reason))["message"]
        assert tenant.event(reason)["type"] == "Warning"

        failover_and_override_work(tenant, kubelet, reason=reason)
        assert tenant.pod_uids() == pods

    tenant.ready(serving="baseline")
    assert not tenant.pod_uids() & pods


def test_with_a_spec_that_cannot_be_parsed_traffic_moves_and_children_heal_and_scale(tenant, kubelet, pair):
    tenant.edit(engine={"extraArgs": ["--max-model=9"]})
    assert "spec.engine.extraArgs[0]" in condition(tenant.wait(reason="InvalidSpec"))["message"]

    failover_and_override_work(tenant, kubelet, reason="InvalidSpec")

    tenant.delete("Service", "pair")
    tenant.edit(traffic={"variant": "Speculative"}, replicas={"speculative": 2})
    tenant.wait(serving="speculative", where=lambda status: status["speculative"]["readyReplicas"] == 2)
    assert len(tenant.serving_pods()) == 2


def test_traffic_moves_while_the_pairs_own_reconcile_hangs_in_a_webhook(tenant, kubelet, pair):
    with broken_webhook(tenant, "jobs", hangs=True):
        generation = tenant.edit(**NEW_MODEL)["metadata"]["generation"]

        tenant.annotate(traffic_override="speculative")
        front_moves_to(tenant, "speculative")

        assert tenant.get("specinf", "pair")["status"]["observedGeneration"] < generation


def test_a_crash_is_reported_although_its_kubelet_does_not_answer_for_the_log(tenant, kubelet, pair):
    with contextlib.ExitStack() as stack:
        kubelet.logs_flow.clear()
        stack.callback(kubelet.logs_flow.set)

        kubelet.crash(tenant.pod("baseline"), "")

        assert (
            "exit code 1" in condition(tenant.wait(reason="EngineFailed", serving="speculative"))["message"]
        )


@pytest.mark.parametrize(
    ("kind", "name", "path"),
    [
        ("Service", "pair", "/spec/ports/0/port"),
        ("Service", "pair-baseline", "/spec/ports/0/port"),
        ("Deployment", "pair-speculative", "/spec/template/spec/containers/0/ports/0/containerPort"),
    ],
)
def test_an_edited_port_is_healed(tenant, kubelet, pair, kind, name, path):
    before = tenant.get(kind, name)["spec"]

    tenant.patch(kind, name, [{"op": "replace", "path": path, "value": 9000}])

    tenant.until("the port to heal", lambda: tenant.get(kind, name)["spec"] == before)
    tenant.ready(where=lambda status: condition({"status": status}, "Comparable")["status"] == "True")
    failover_and_override_work(tenant, kubelet)


def test_an_edited_selector_is_healed(tenant, pair):
    before = tenant.get("Service", "pair")["spec"]["selector"]

    tenant.patch(
        "Service", "pair", {"spec": {"selector": {"app": "other", "specinference.io/variant": None}}}
    )

    tenant.until("the selector to heal", lambda: tenant.get("Service", "pair")["spec"]["selector"] == before)


def test_while_the_service_cannot_be_written_the_status_shows_the_outage(tenant, kubelet, pair):
    with policy_refusing(tenant, "services"):
        kubelet.run(tenant.pod("baseline"), ready=False)

        resource = tenant.wait(reason="SwitchFailed", serving="baseline")
        assert [condition(resource, type)["status"] for type in ("Ready", "Serving")] == ["False"] * 2
        assert tenant.front() == "baseline"
        warning = tenant.event("SwitchFailed")
        assert (warning["type"], "not today" in warning["message"]) == ("Warning", True)

    tenant.wait(serving="speculative")


def test_while_a_deployment_cannot_be_written_the_status_follows_the_pods(tenant, kubelet, pair):
    with broken_webhook(tenant, "deployments"):
        tenant.edit(replicas={"speculative": 2})
        kubelet.run(tenant.pod("baseline"), ready=False)

        status = tenant.wait(reason="RequestFailed", serving="speculative")["status"]
        assert [status[variant]["readyReplicas"] for variant in ("baseline", "speculative")] == [0, 1]
        assert "webhook" in tenant.event("RequestFailed")["message"]


def test_a_benchmark_whose_job_is_refused_says_so(tenant, pair):
    with broken_webhook(tenant, "jobs"):
        tenant.apply(specs.benchmark())
        tenant.wait("bench", BENCHMARK, reason="RequestFailed", phase="Waiting")

    tenant.wait("bench", BENCHMARK, phase="Running")


def test_a_pod_that_flaps_does_not_flap_the_service(tenant, kubelet, pair):
    before, pod = len(tenant.events("TrafficSwitched")), tenant.pod("baseline")

    for _ in range(4):
        kubelet.run(pod, ready=False)
        tenant.wait(serving="speculative", where=lambda status: status["baseline"]["readyReplicas"] == 0)
        kubelet.run(pod)
        tenant.wait(where=lambda status: status["baseline"]["readyReplicas"] == 1)

    tenant.ready(serving="baseline")
    tenant.until("the Event", lambda: "is Baseline" in tenant.event("TrafficSwitched")["message"])
    assert len(tenant.events("TrafficSwitched")) <= before + 3  # a switch at the start may be posted late
