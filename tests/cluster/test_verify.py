"""With `rollout.verify`, an edit reaches a serving pod only after a run on dedicated pods has passed it."""

import pytest

from tests.cluster.test_benchmark import next_pod
from tests.cluster.test_handover import window
from tests.harness import specs
from tests.harness.fake_kubelet import plan_of
from tests.harness.tenant import BENCHMARK, condition

DIFFERS = specs.benchmark_result("Invalid") | {
    "fidelity": {"verdict": "Differs", "reason": "gibberish", "checks": []}
}


class Runs:
    def __init__(self, tenant, kubelet):
        self.tenant, self.kubelet, self.pod = tenant, kubelet, tenant.job_pod("benchmark")

    def next(self):
        self.pod = next_pod(self.tenant, self.pod)
        return plan_of(self.pod)

    def end(self, result):
        self.kubelet.finish(self.pod, {"result": result})


@pytest.fixture
def runs(tenant, kubelet):
    """Two speculative pods serve, on a first verdict."""
    pair = specs.inference(
        replicas=specs.serving(2), traffic=specs.AUTO, rollout={"soak": "1s", "verify": True}
    )
    tenant.apply(pair, specs.benchmark(pods="Dedicated"))
    runs = Runs(tenant, kubelet)
    runs.end(specs.benchmark_result())
    tenant.ready(serving="speculative")
    baseline = "specinference.io/variant=baseline"
    tenant.until("the last baseline pod to end", lambda: not tenant.list("Pod", baseline))
    return runs


def test_an_edit_that_fails_replaces_no_pod_and_a_rerun_that_wins_rolls_it_out(tenant, runs):
    pods = tenant.pod_uids()
    tenant.edit(speculation={"numSpeculativeTokens": 6})
    for attempt, result in enumerate((specs.benchmark_result("Invalid"), DIFFERS)):
        assert runs.next()["numSpeculativeTokens"] == 6
        tenant.wait(reason="Verifying")
        runs.end(result)

        stalled = tenant.wait(reason="VerificationFailed", serving="speculative")
        assert "Invalid" in condition(stalled)["message"]
        assert (tenant.pod_uids(), stalled["status"]["inForce"]["verdict"]) == (pods, "Faster")
        tenant.annotate("bench", BENCHMARK, rerun=str(attempt))

    runs.next()
    runs.end(specs.benchmark_result())

    tenant.ready(serving="speculative", verdict="Faster")
    assert [window(pod, 6) for pod in tenant.pods()] == [True, True]


def test_a_second_edit_supersedes_the_first_and_one_that_loses_rolls_out_the_baseline(tenant, runs):
    with (
        tenant.cluster.history("Pod", tenant.namespace, "specinference.io/inference=pair") as pods,
        tenant.capacities() as counts,
    ):
        tenant.edit(engine={"image": "localhost/vllm:2"})
        runs.next()
        tenant.edit(engine={"image": "localhost/vllm:3"})
        assert runs.next()["deployed"]["image"] == "localhost/vllm:3"
        runs.end(specs.benchmark_result("Slower", 0.8))
        tenant.ready(serving="baseline", verdict="Slower")

    models = (
        each["object"] for each in pods if "specinference.io/variant" in each["object"]["metadata"]["labels"]
    )
    ran = {
        (pod["metadata"]["labels"]["specinference.io/variant"], pod["spec"]["containers"][0]["image"])
        for pod in models
    }
    assert ran == {("speculative", "localhost/vllm:1"), ("baseline", "localhost/vllm:3")}
    assert min(counts) == 2


def test_deleting_the_deployment_does_not_let_an_edit_through(tenant, runs):
    tenant.edit(speculation={"numSpeculativeTokens": 6})
    tenant.wait(reason="Verifying")

    tenant.delete("Deployment", "pair-speculative")
    tenant.wait(reason="Verifying", where=lambda status: not status["speculative"]["readyReplicas"])
    assert not tenant.get("Deployment", "pair-speculative")

    tenant.edit(speculation={"numSpeculativeTokens": 4})
    tenant.ready(serving="speculative")


def test_without_a_dedicated_benchmark_an_edit_stalls_until_the_annotation_skips_it(tenant):
    tenant.apply(specs.inference(traffic=specs.AUTO, rollout={"soak": "0s", "verify": True}))
    pods = tenant.ready() and tenant.pod_uids()

    tenant.edit(engine={"maxNumSeqs": 2})
    assert "pods: Dedicated" in condition(tenant.wait(reason="VerificationFailed"))["message"]
    assert tenant.pod_uids() == pods

    tenant.annotate(skip_verification="true")
    assert tenant.ready()
    assert not tenant.pod_uids() & pods
