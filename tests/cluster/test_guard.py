"""The guard withdraws a verdict that real traffic refutes, and the withdrawal outlives the operator."""

import pytest

from tests.cluster.test_benchmark import next_pod
from tests.harness import specs
from tests.harness.scripted_sidecars import ScriptedSidecars
from tests.harness.tenant import BENCHMARK, condition

FASTER = {"result": specs.benchmark_result("Faster", speedup=2, tokens_per_step=3)}


@pytest.fixture
def sidecars(kubelet, script):
    with ScriptedSidecars(kubelet) as sidecars:
        script(speculative=sidecars.start)
        yield sidecars


def paying(resource):
    found = condition(resource, "SpeculationPaying")
    return found["status"], found["reason"]


def test_traffic_that_does_not_pay_goes_to_the_baseline_until_a_requested_run_wins(
    tenant, kubelet, operator, sidecars
):
    traffic = specs.AUTO | {"guard": {"window": "15s"}}
    pair = specs.inference(replicas=specs.serving(2), traffic=traffic, rollout=specs.NO_SOAK)
    tenant.apply(pair, specs.benchmark(pods="Dedicated"))
    kubelet.finish(first := tenant.job_pod("benchmark"), FASTER)
    assert paying(tenant.ready(serving="speculative", live={"breakEven": 1.5})) == ("Unknown", "NoData")

    sidecars.tokens_per_step = 1.1
    withdrawn = tenant.ready(serving="baseline")

    assert (paying(withdrawn), withdrawn["status"]["live"]["tokensPerStep"]) == (("False", "NotPaying"), 1.1)
    assert condition(withdrawn, "Serving")["reason"] == "NotPaying"
    assert tenant.event("NotPaying")["type"] == "Warning"
    assert operator.metric("specinference_verdict_withdrawn") == 1

    operator.restart()
    sidecars.tokens_per_step = 3
    tenant.edit("bench", BENCHMARK, marginPercent=4)
    kubelet.finish(second := next_pod(tenant, first), FASTER)
    tenant.ready(serving="baseline", where=lambda status: status["inForce"]["result"] == "bench-result-2")

    tenant.annotate("bench", BENCHMARK, rerun="1")
    kubelet.finish(next_pod(tenant, second), FASTER)
    back = tenant.ready(serving="speculative", live={"tokensPerStep": 3, "breakEven": 1.5})
    assert paying(back) == ("True", "Paying")


def test_routing_goes_on_while_a_sidecar_hangs(tenant, kubelet, operator, sidecars):
    sidecars.hangs = True
    traffic = {
        "variant": "Speculative",
        "benchmarkRef": {"name": "bench"},
    }
    tenant.apply(specs.inference(traffic=traffic))
    tenant.ready(serving="speculative")
    failed = operator.metric("specinference_guard_reads_total")
    tenant.edit(traffic={"guard": {}})
    tenant.until("the reading to hang", lambda: sidecars.reads)

    kubelet.run(tenant.pod("speculative"), ready=False)

    tenant.until("the failover", lambda: tenant.front() == "baseline")
    assert operator.metric("specinference_guard_reads_total") == failed  # the reading has not timed out yet
