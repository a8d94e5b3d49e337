"""A rollout never costs capacity, and a canary has to survive traffic."""

import threading
from contextlib import contextmanager

from tests.harness import specs
from tests.harness.fake_kubelet import hold
from tests.harness.tenant import BENCHMARK, condition

OLD, NEW = "localhost/vllm:1", "localhost/vllm:2"
AUTO = {"variant": "Auto", "benchmarkRef": {"name": "bench"}}
EIGHT_AND_ONE = {"baseline": 1, "speculative": 8}


@contextmanager
def at_least_serving(tenant, count):
    """Fails if the front Service is ever seen with fewer ready pods."""
    seen, stopped = [], threading.Event()

    def watch():
        while not stopped.wait(0.02):
            seen.append(len(tenant.serving_pods()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        stopped.set()
        watcher.join()
    assert min(seen) >= count


def serving_reason(resource):
    return condition(resource, "Serving")["reason"]


def test_eight_pods_keep_the_traffic_through_a_change_of_the_window(tenant, script):
    tenant.apply(specs.inference(replicas=EIGHT_AND_ONE, traffic={"variant": "Speculative"}))
    tenant.ready(serving="speculative")
    old = tenant.pod_uids("speculative")

    with at_least_serving(tenant, 7):
        tenant.edit(speculation={"numSpeculativeTokens": 5})
        tenant.ready(serving="speculative")
        assert not tenant.pod_uids("speculative") & old

        script(speculative=hold)
        tenant.edit(speculation={"numSpeculativeTokens": 6})
        tenant.wait(serving="speculative", where=lambda status: status["speculative"]["readyReplicas"] == 7)

    for variant in ("baseline", "speculative"):
        tenant.annotate(traffic_override=variant)
        tenant.wait(serving=variant)


def test_the_override_is_obeyed_by_a_variant_whose_restart_is_stuck(tenant, script):
    tenant.apply(
        specs.inference(replicas={"baseline": 2, "speculative": 2}, traffic={"variant": "Speculative"})
    )
    tenant.ready(serving="speculative")
    script(speculative=hold)

    tenant.edit(speculation={"numSpeculativeTokens": 6})
    stuck = tenant.wait(serving="baseline", where=lambda status: status["speculative"]["readyReplicas"] == 1)
    assert serving_reason(stuck) == "Restart"

    tenant.annotate(traffic_override="speculative")
    tenant.wait(serving="speculative")


def test_a_verdict_that_an_upgrade_voids_strands_no_traffic_on_the_small_twin(tenant, kubelet, operator):
    tenant.apply(
        specs.inference(replicas=EIGHT_AND_ONE, traffic=AUTO, rollout={"soak": "1s"}), specs.benchmark()
    )
    kubelet.finish(tenant.job_pod("benchmark"), {"result": specs.benchmark_result()})
    tenant.ready(serving="speculative", verdict="Faster")

    with at_least_serving(tenant, 7):
        tenant.edit(engine={"image": NEW})
        assert serving_reason(tenant.ready(serving="speculative", verdict=None)) == "KeepingCapacity"
        operator.restart()
        tenant.edit(replicas={"baseline": 2})
        tenant.ready(serving="speculative", where=lambda status: status["baseline"]["readyReplicas"] == 2)

        tenant.edit(replicas={"baseline": 8})
        assert serving_reason(tenant.ready(serving="baseline")) == "NoVerdict"


def test_a_canary_serves_beside_the_old_pods_until_its_soak_is_over(tenant):
    tenant.apply(specs.inference(rollout={"soak": "1h"}))
    tenant.ready(serving="baseline")
    old = tenant.pod_uids("baseline")

    tenant.edit(engine={"image": NEW})
    tenant.wait(reason="Soaking", serving="both")
    assert (tenant.front(), len(tenant.serving_pods()), tenant.pod_uids("baseline")) == ("both", 2, old)
    tenant.annotate(traffic_override="baseline")
    tenant.wait(reason="Soaking", serving="baseline")
    tenant.annotate(traffic_override=None)

    tenant.edit(rollout={"soak": "1s"})
    done = tenant.ready(serving="baseline")
    assert (tenant.image("baseline"), condition(done, "CanaryPassed")["status"]) == (NEW, "True")


def test_a_canary_that_dies_under_traffic_stalls_the_pair_until_the_next_edit(tenant, kubelet, operator):
    tenant.apply(specs.inference())
    tenant.ready(serving="baseline")
    old = tenant.pod_uids("baseline")
    tenant.edit(engine={"image": NEW})
    tenant.wait(reason="Soaking", serving="both")

    kubelet.crash(tenant.pod("speculative"), "")
    failed = tenant.wait(reason="CanaryFailed", serving="baseline")
    assert condition(failed, "Stalled")["status"] == "True"
    assert tenant.event("CanaryFailed")["type"] == "Warning"

    # Nothing but new settings gets it through: not a recovery, a new operator, no soak, or no twin.
    kubelet.run(tenant.pod("speculative"), restarts=1)
    operator.restart()
    for change in ({"rollout": specs.NO_SOAK}, {"replicas": {"speculative": 0}}):
        tenant.edit(**change)
        tenant.wait(reason="CanaryFailed", serving="baseline")
    assert (tenant.image("baseline"), tenant.pod_uids("baseline")) == (OLD, old)

    tenant.edit(engine={"image": OLD}, replicas={"speculative": 1})
    tenant.ready(serving="baseline")
    assert (tenant.image("speculative"), tenant.pod_uids("baseline")) == (OLD, old)


def test_a_failed_canary_is_tried_again_when_its_mark_is_reset(tenant, kubelet):
    tenant.apply(specs.inference())
    tenant.ready(serving="baseline")
    tenant.edit(engine={"image": NEW})
    tenant.wait(reason="Soaking", serving="both")
    kubelet.run(tenant.pod("speculative"), restarts=1)
    tenant.wait(reason="CanaryFailed")

    tenant.patch(
        "Deployment", "pair-speculative", {"metadata": {"annotations": {"specinference.io/canary": "{}"}}}
    )

    tenant.wait(reason="Soaking", serving="both")
    assert tenant.image("baseline") == OLD


def test_a_canary_that_restarted_while_the_operator_was_away_has_failed(tenant, kubelet, operator):
    tenant.apply(specs.inference())
    tenant.ready(serving="baseline")
    tenant.edit(engine={"image": NEW})
    tenant.wait(reason="Soaking", serving="both")

    operator.stop()
    kubelet.run(tenant.pod("speculative"), restarts=1)
    tenant.edit(rollout=specs.NO_SOAK)
    operator.start()

    tenant.wait(reason="CanaryFailed", serving="baseline")


def test_a_twin_that_may_not_serve_only_has_to_stay_ready(tenant):
    tenant.apply(specs.greedy_inference(rollout={"soak": "2s"}))
    tenant.ready(serving="baseline")

    tenant.edit(engine={"maxModelLen": 512})

    assert condition(tenant.ready(), "CanaryPassed")["status"] == "True"
    assert (tenant.event("Soaking")["type"], tenant.events("TrafficSwitched")) == ("Normal", [])


def test_without_a_twin_pods_are_replaced_one_at_a_time_and_the_status_says_so(tenant):
    tenant.apply(specs.inference(replicas={"baseline": 3, "speculative": 0}))
    tenant.ready()

    with at_least_serving(tenant, 2):
        tenant.edit(engine={"image": NEW})
        done = tenant.ready()

    assert (tenant.image("baseline"), condition(done, "CanaryPassed")["reason"]) == (NEW, "NoCanary")
    assert tenant.event("NoCanary")["type"] == "Warning"


def test_the_pod_of_a_job_gets_no_traffic_while_both_variants_serve(tenant, script):
    tenant.apply(specs.inference(rollout={"soak": "1h"}))
    tenant.ready()
    tenant.edit(engine={"image": NEW})
    tenant.wait(serving="both")
    script(preflight=lambda pod: None)
    tenant.edit(model="acme/other")
    [job_pod] = tenant.until("its pod", lambda: tenant.list("Pod", "specinference.io/role=preflight"))
    address = {"podIP": "10.9.9.9", "podIPs": [{"ip": "10.9.9.9"}]}
    is_ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    tenant.patch("Pod", job_pod["metadata"]["name"], {"status": address | is_ready}, "status")

    def pods_by_ports():
        slices = tenant.list("EndpointSlice", "kubernetes.io/service-name=pair")
        found = {
            endpoint["targetRef"]["uid"]: [port["port"] for port in each.get("ports") or ()]
            for each in slices
            for endpoint in each.get("endpoints") or ()
        }
        return job_pod["metadata"]["uid"] in found and len(found) == 3 and found

    ports = tenant.until("the endpoints", pods_by_ports)
    assert ports == {job_pod["metadata"]["uid"]: []} | {uid: [8000] for uid in tenant.pod_uids()}


def test_reruns_that_live_traffic_has_spoilt_leave_the_verdict_in_force_and_stored(tenant, kubelet):
    tenant.apply(specs.inference(traffic=AUTO), specs.benchmark())
    kubelet.finish(tenant.job_pod("benchmark"), {"result": specs.benchmark_result()})
    tenant.ready(serving="speculative", verdict="Faster")
    spoilt = specs.benchmark_result("Mixed")
    spoilt["scenarios"].append(spoilt["scenarios"][0] | {"verdict": "Inconclusive", "finished": False})

    with at_least_serving(tenant, 1):
        for number in (2, 3, 4, 5):
            tenant.edit("bench", BENCHMARK, maxDuration=f"{number}m")
            kubelet.finish(tenant.job_pod("benchmark"), {"result": spoilt})
            rerun = tenant.wait("bench", BENCHMARK, result=f"bench-result-{number}")
            assert serving_reason(tenant.ready(serving="speculative", verdict="Mixed")) == "Verdict"

    def stored():
        return [
            each["metadata"]["name"][-1] for each in tenant.list("ConfigMap", "specinference.io/role=result")
        ]

    tenant.until("the second run to go", lambda: stored() == ["1", "3", "4", "5"])
    assert "The earlier verdict, Faster, stays in force" in condition(rerun)["message"]


def test_a_variable_that_is_set_on_one_deployment_stops_the_comparison(tenant):
    tenant.apply(specs.inference())
    tenant.ready()
    set_env = "set", "env", "deployment/pair-baseline", "--containers=vllm", f"--namespace={tenant.namespace}"

    tenant.cluster.kubectl(*set_env, "OMP_NUM_THREADS=1")
    tenant.apply(specs.benchmark())

    edited = tenant.ready(
        where=lambda status: condition({"status": status}, "Comparable")["status"] == "False"
    )
    assert (
        "containers[vllm].env[OMP_NUM_THREADS] (by kubectl-set)" in condition(edited, "Comparable")["message"]
    )
    tenant.wait("bench", BENCHMARK, reason="NotComparable")
    assert not tenant.list("Job", "specinference.io/role=benchmark")

    tenant.cluster.kubectl(*set_env, "OMP_NUM_THREADS-")
    tenant.wait("bench", BENCHMARK, phase="Running")
