"""A Dedicated benchmark has pods of its own for as long as it runs, and a schedule starts it again."""

import json
import time

import pytest

from tests.cluster.test_benchmark import command, next_pod, results
from tests.harness import specs
from tests.harness.fake_kubelet import plan_of
from tests.harness.tenant import BENCHMARK, condition

FASTER = {"result": specs.benchmark_result()}
FAILURE = {"error": {"reason": "InvalidInput", "message": "The prompts are missing."}}


def dedicated_pods(tenant):
    pods = tenant.list("Pod", "specinference.io/role=dedicated")
    return {pod["metadata"]["labels"]["specinference.io/variant"]: pod for pod in pods}


def wait_until_they_are_gone(tenant):
    tenant.until("the dedicated pods to go", lambda: not dedicated_pods(tenant))


@pytest.fixture
def running(tenant):
    pair = specs.inference(replicas=specs.serving(1), disruption={})
    tenant.apply(pair, specs.benchmark(pods="Dedicated"))
    return tenant.job_pod("benchmark")


def test_its_pods_are_the_pairs_but_outside_it_and_go_when_it_ends_though_the_operator_crashed(
    tenant, kubelet, operator, running
):
    own, plan, status = dedicated_pods(tenant), plan_of(running), tenant.ready()["status"]
    serving = tenant.pod("baseline")
    assert plan["speculativeUrl"] == f"http://{own['speculative']['status']['podIP']}:8000"
    assert own["baseline"]["spec"]["containers"] == serving["spec"]["containers"]
    assert own["baseline"]["spec"]["initContainers"][1] == serving["spec"]["initContainers"][1]
    for selector in (status["selector"], *(each["spec"]["selector"] for each in tenant.list("Service"))):
        assert [
            pod
            for pod in tenant.list("Pod", selector)
            if pod["metadata"]["uid"] != serving["metadata"]["uid"]
        ] == []
    assert tenant.get("PodDisruptionBudget", "pair-disruption")["status"]["expectedPods"] == 1

    tenant.edit(replicas={"serving": 2})
    tenant.ready(replicas=2)
    assert dedicated_pods(tenant) == own

    operator.stop()
    kubelet.finish(running, FASTER)
    operator.restart()
    tenant.wait("bench", BENCHMARK, phase="Complete", verdict="Faster")
    wait_until_they_are_gone(tenant)


def test_they_go_after_a_failure_and_after_deletion_and_the_annotation_runs_it_again(
    tenant, kubelet, running
):
    kubelet.finish(running, FAILURE)
    tenant.wait("bench", BENCHMARK, phase="Failed")
    wait_until_they_are_gone(tenant)

    tenant.annotate("bench", BENCHMARK, rerun="1")
    next_pod(tenant, running)
    assert len(dedicated_pods(tenant)) == 2

    tenant.delete(BENCHMARK, "bench")
    wait_until_they_are_gone(tenant)


def test_they_go_when_an_engine_cannot_start(tenant, kubelet, script):
    script(dedicated=lambda pod: kubelet.crash(pod, "", reason="OOMKilled"))
    tenant.apply(specs.inference(), specs.benchmark(pods="Dedicated"))

    failed = tenant.wait("bench", BENCHMARK, phase="Failed", reason="EngineFailed")

    assert "memory" in condition(failed)["message"]
    wait_until_they_are_gone(tenant)


def test_without_room_it_says_so_and_gives_up_in_its_time_until_the_schedule_is_due(tenant, kubelet):
    pod = kubelet.add_node(f"two-{tenant.namespace}", 2)
    tenant.apply(specs.inference(replicas=specs.serving(1), pod=pod))
    tenant.ready()
    tenant.apply(specs.benchmark(pods="Dedicated", maxDuration="3s", schedule="0 0 29 2 *"))

    waiting = tenant.wait("bench", BENCHMARK, phase="Waiting", reason="Unschedulable")
    failed = tenant.wait("bench", BENCHMARK, phase="Failed", reason="Unschedulable")

    assert "No node can take the pod" in condition(waiting)["message"]
    assert "within placementTimeout, 3s" in condition(failed)["message"]
    assert failed["status"]["nextRunTime"].endswith("-02-29T00:00:00Z")
    wait_until_they_are_gone(tenant)

    job = tenant.list("Job", "specinference.io/role=dedicated")[0]
    note = json.loads(job["metadata"]["annotations"]["specinference.io/given-up"])
    long_ago = {"specinference.io/given-up": json.dumps(note | {"since": "2020-01-01T00:00:00Z"})}
    tenant.patch("Job", job["metadata"]["name"], {"metadata": {"annotations": long_ago}})
    tenant.until("another try", lambda: dedicated_pods(tenant))


def test_after_an_outage_a_schedule_runs_once_and_the_verdict_stays_in_force_meanwhile(
    tenant, kubelet, operator
):
    tenant.apply(specs.inference(traffic=specs.AUTO), specs.benchmark(schedule="0 0 1 1 *"))
    kubelet.finish(first := tenant.job_pod("benchmark"), FASTER)
    in_force = tenant.wait("bench", BENCHMARK, phase="Complete")["status"]["inForce"]

    operator.stop()
    record = json.loads(tenant.get("ConfigMap", "bench-result-1")["data"]["run.json"])
    years_ago = json.dumps(record | {"startedAt": "2020-06-01T00:00:00Z"})
    tenant.patch("ConfigMap", "bench-result-1", {"data": {"run.json": years_ago}})
    operator.restart()

    second = next_pod(tenant, first)
    tenant.wait("bench", BENCHMARK, phase="Running", verdict=None, inForce=in_force)
    tenant.ready(serving="speculative", inForce=in_force)
    assert "In force: Faster, measured 0m ago." in command(tenant, "status", "pair")[0]

    kubelet.finish(second, {"result": specs.benchmark_result("Inconclusive")})
    done = tenant.wait("bench", BENCHMARK, verdict="Inconclusive", inForce=in_force)["status"]
    time.sleep(1)
    assert done["nextRunTime"] > done["completionTime"]
    assert (results(tenant), tenant.job_pods("benchmark")) == (["bench-result-1", "bench-result-2"], [])
