"""A SpeculativeBenchmark waits, takes its turn, runs, and ends in exactly one stored result."""

import json
import subprocess
import sys
import time

import pytest

from tests.harness import specs
from tests.harness.fake_kubelet import plan_of
from tests.harness.tenant import BENCHMARK, condition

RESULT = {"result": specs.benchmark_result("Faster", 1.9234)}


def results(tenant):
    return [found["metadata"]["name"] for found in tenant.list("ConfigMap", "specinference.io/role=result")]


def next_pod(tenant, pod):
    def started():
        return [
            new for new in tenant.job_pods("benchmark") if new["metadata"]["uid"] != pod["metadata"]["uid"]
        ]

    return tenant.until("the next attempt", started)[0]


def command(tenant, *arguments):
    argv = [sys.executable, "-m", "specinference", *arguments, f"--namespace={tenant.namespace}"]
    process = tenant.cluster.popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return *process.communicate(), process.returncode


@pytest.fixture
def running(tenant):
    """The pod of a benchmark's first attempt."""
    tenant.apply(specs.inference(), specs.benchmark())
    return tenant.job_pod("benchmark")


def test_a_benchmark_waits_for_its_pair_and_then_measures_one_pod_of_each(tenant, kubelet, tmp_path):
    tenant.apply(specs.benchmark(nodeHourlyPrice=36))
    assert (
        "pair"
        in condition(tenant.wait("bench", BENCHMARK, reason="InferenceNotFound", phase="Waiting"))["message"]
    )
    tenant.apply(specs.inference())
    pod = tenant.job_pod("benchmark")
    events = [tenant.event(reason, "bench")["type"] for reason in ("InferenceNotFound", "Running")]
    assert events == ["Warning", "Normal"]

    plan = plan_of(pod)
    assert plan["speculativeUrl"] == f"http://{tenant.pod('speculative')['status']['podIP']}:8000"
    assert (plan["concurrency"], plan["model"], plan["hourlyPrice"]) == ([1, 4], "acme/target", 36)
    deployed = plan["deployed"]
    assert (deployed["target"], deployed["sharedHash"]) == (
        "acme/target",
        tenant.ready()["status"]["sharedHash"],
    )
    assert "--speculative-config" in deployed["arguments"]
    kubelet.run(pod, log=[{"progress": "1 of 4 scenarios"}])
    tenant.wait("bench", BENCHMARK, phase="Running", progress="1 of 4 scenarios")
    assert command(tenant, "report", "bench")[2] == 2

    kubelet.finish(pod, {"progress": "4 of 4 scenarios"}, RESULT)
    status = tenant.wait("bench", BENCHMARK, phase="Complete", verdict="Faster")["status"]
    assert status["speedup"] == {"value": 1.92, "low": 1.87, "high": 1.98}
    assert (
        json.loads(tenant.get("ConfigMap", status["result"])["data"]["result.json"])["speedup"]["value"]
        == 1.9234
    )
    tenant.ready(verdict="Faster", speedup=status["speedup"], sharedHash=status["sharedHash"])
    tenant.until("the Jobs to go", lambda: not tenant.list("Job"))

    assert "open      1            Faster   1.92x (1.87-1.98)  3.00" in command(tenant, "status", "pair")[0]
    assert command(tenant, "report", "bench", f"--out={tmp_path}/new/report.html")[2] == 0
    assert "1.92" in (tmp_path / "new/report.html").read_text()
    assert command(tenant, "status", "absent") == (
        "",
        f"error: the namespace {tenant.namespace} has no SpeculativeInference absent: it has pair\n",
        2,
    )


def test_a_change_makes_the_verdict_stale_and_three_results_are_kept(tenant, kubelet, running):
    kubelet.finish(running, RESULT)
    for number, window in enumerate((5, 6, 4), start=2):
        tenant.wait("bench", BENCHMARK, phase="Complete")
        tenant.edit(speculation={"numSpeculativeTokens": window})
        tenant.wait("bench", BENCHMARK, phase="Running", verdict=None)
        tenant.ready(verdict=None)
        pod = tenant.job_pod("benchmark")
        assert plan_of(pod)["numSpeculativeTokens"] == window
        kubelet.finish(pod, RESULT)
        tenant.wait("bench", BENCHMARK, result=f"bench-result-{number}")

    tenant.until(
        "the oldest to go", lambda: results(tenant) == [f"bench-result-{number}" for number in (2, 3, 4)]
    )


def test_benchmarks_of_one_baseline_take_turns_oldest_first(tenant, kubelet, running):
    other = specs.inference("other", replicas={"baseline": 0}, speculation={"numSpeculativeTokens": 8})
    tenant.apply(other, specs.benchmark("older", "other", baselineRef={"name": "pair"}))
    tenant.wait("older", BENCHMARK, reason="Queued")
    time.sleep(1)  # an object's age is known to the second
    tenant.apply(specs.benchmark("newer"))

    for name in ("older", "newer"):
        tenant.wait("newer", BENCHMARK, reason="Queued")
        assert len(tenant.job_pods("benchmark")) == 1
        kubelet.finish(running, RESULT)
        running = next_pod(tenant, running)
        assert running["metadata"]["labels"]["specinference.io/benchmark"] == name
        assert plan_of(running)["baselineUrl"] == f"http://{tenant.pod('baseline')['status']['podIP']}:8000"


def test_a_baseline_with_other_settings_is_not_taken(tenant):
    other = specs.inference("other", engine={"maxNumSeqs": 8})
    tenant.apply(specs.inference(), other, specs.benchmark(baselineRef={"name": "other"}))

    assert "sharedHash" in condition(tenant.wait("bench", BENCHMARK, reason="NotComparable"))["message"]


def test_an_engine_that_restarts_voids_the_run_and_there_are_three_attempts(tenant, kubelet, running):
    for restarts in (1, 2):
        kubelet.run(tenant.pod("speculative"), restarts=restarts)
        running = next_pod(tenant, running)
    kubelet.run(tenant.pod("baseline"), restarts=1)

    failed = tenant.wait("bench", BENCHMARK, phase="Failed", reason="PodRestarted")
    assert "attempt 3 of 3" in condition(failed, "Stalled")["message"]
    assert results(tenant) == []

    tenant.cluster.kubectl(
        "delete", "jobs", "-l", "specinference.io/benchmark=bench", f"--namespace={tenant.namespace}"
    )
    tenant.wait("bench", BENCHMARK, phase="Running")


def test_a_crash_is_named_at_once_and_is_the_result_when_it_repeats(tenant, kubelet, running):
    crash = {"variant": "speculative", "workload": "open", "concurrency": 1}
    said = 'The speculative server crashed on open at concurrency 1. Cause: "AssertionError: no grammar"'

    def crash_under(job, restarts):
        kubelet.crash(tenant.pod("speculative"), "AssertionError: no grammar", restarts=restarts)
        kubelet.finish(job, {"result": specs.benchmark_result("Invalid") | {"crash": crash}})

    crash_under(running, 1)
    assert said in condition(tenant.wait("bench", BENCHMARK, reason="EngineCrashed"))["message"]
    kubelet.run(tenant.pod("speculative"), restarts=1)
    second = next_pod(tenant, running)
    assert said in condition(tenant.wait("bench", BENCHMARK, phase="Running"))["message"]
    crash_under(second, 2)

    complete = tenant.wait("bench", BENCHMARK, phase="Complete", verdict="Invalid")
    stored = json.loads(tenant.get("ConfigMap", complete["status"]["result"])["data"]["result.json"])
    assert "crashed on open at concurrency 1, in two attempts. Cause" in condition(complete)["message"]
    assert stored["crash"] == crash | {"cause": 'Cause: "AssertionError: no grammar"'}


def test_a_variant_that_gives_other_answers_serves_only_when_it_is_named(tenant, kubelet, running):
    fidelity = {"verdict": "Differs", "reason": "it answers gibberish"}
    kubelet.finish(
        running, {"result": specs.benchmark_result("Invalid") | {"fidelity": fidelity | {"checks": []}}}
    )
    tenant.wait("bench", BENCHMARK, phase="Complete", fidelity=fidelity)
    tenant.ready(fidelity=fidelity)

    kubelet.run(tenant.pod("baseline"), ready=False)
    tenant.event("FrontServiceDown")
    down = tenant.wait(serving="baseline")
    assert "gives other answers and may not stand in" in condition(down, "Serving")["message"]

    tenant.edit(traffic={"variant": "Speculative"})
    tenant.wait(serving="speculative")


def test_a_prompt_file_that_cannot_be_read_fails_at_once(tenant, kubelet, running):
    kubelet.finish(running, {"error": {"reason": "InvalidPrompts", "message": "line 3 is not JSON."}})

    failed = tenant.wait("bench", BENCHMARK, phase="Failed", reason="InvalidPrompts")

    assert "Line 3 is not JSON. To run again" in condition(failed)["message"]
    assert len(tenant.list("Job", "specinference.io/role=benchmark")) == 1


def test_killing_the_job_or_the_operator_still_ends_in_one_result(tenant, kubelet, operator, running):
    kubelet.finish(running, {"progress": "1 of 4 scenarios"}, exit_code=137)
    second = next_pod(tenant, running)
    tenant.delete("Job", second["metadata"]["labels"]["job-name"])
    third = next_pod(tenant, second)

    operator.stop()
    kubelet.finish(third, RESULT)
    tenant.until(
        "the Job to end", lambda: any(job["status"].get("completionTime") for job in tenant.list("Job"))
    )
    tenant.delete("Pod", tenant.pod("speculative")["metadata"]["name"], grace_period=0)  # too late to matter
    operator.start()
    tenant.until("the result", lambda: results(tenant))
    operator.restart()

    tenant.wait("bench", BENCHMARK, phase="Complete")
    tenant.until("the Jobs to go", lambda: not tenant.list("Job"))
    assert results(tenant) == ["bench-result-1"]


def test_a_benchmark_that_turns_to_another_pair_stops_its_run(tenant, running):
    tenant.edit("bench", BENCHMARK, inferenceRef={"name": "misspelt"})

    tenant.wait("bench", BENCHMARK, reason="InferenceNotFound")
    assert tenant.list("Job", "specinference.io/role=benchmark") == []


def test_a_name_too_long_for_a_label_still_works(tenant, kubelet):
    name = "a.very-long-name" * 15
    tenant.apply(specs.inference(), specs.benchmark(name))

    kubelet.finish(tenant.job_pod("benchmark"), RESULT)

    assert len(tenant.wait(name, BENCHMARK, phase="Complete")["status"]["result"]) <= 63
