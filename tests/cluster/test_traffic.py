"""Where the front Service points, and the twin as canary."""

from tests.harness import specs
from tests.harness.fake_kubelet import hold
from tests.harness.tenant import condition

NEW_IMAGE = {"image": "localhost/vllm:2"}


def test_the_twin_takes_over_and_hands_back(tenant, kubelet, script):
    tenant.apply(specs.inference())
    tenant.ready(serving="baseline")

    kubelet.run(tenant.pod("baseline"), ready=False)
    assert "has no ready pod" in condition(tenant.wait(serving="speculative"))["message"]
    assert tenant.front() == "speculative"
    kubelet.run(tenant.pod("baseline"))
    tenant.ready(serving="baseline")

    tenant.until(
        "the Events", lambda: "traffic.variant is Baseline" in tenant.event("TrafficSwitched")["message"]
    )
    assert [event["type"] for event in tenant.events("TrafficSwitched")[-2:]] == ["Warning", "Normal"]


def test_a_change_to_both_goes_to_the_twin_first(tenant, kubelet, script):
    tenant.apply(specs.inference(rollout=specs.NO_SOAK))
    tenant.ready(serving="baseline")
    old = tenant.pod_uids()
    script(baseline=hold, speculative=hold)

    tenant.edit(engine=NEW_IMAGE)
    canary = tenant.pod("speculative", other_than=old)
    waiting = tenant.wait(serving="baseline", reason="Pending")
    assert "keeps its old settings" in condition(waiting)["message"]
    assert condition(waiting, "Comparable")["status"] == "False"
    assert tenant.image("baseline") == "localhost/vllm:1"

    kubelet.run(canary)
    follower = tenant.pod("baseline", other_than=old)
    assert tenant.front() == "speculative"
    kubelet.run(follower)
    assert condition(tenant.ready(serving="baseline"), "Comparable")["status"] == "True"


def test_a_bad_image_never_reaches_the_serving_variant_and_a_fix_always_gets_through(tenant, kubelet, script):
    tenant.apply(specs.inference())
    tenant.ready(serving="baseline")
    script(speculative=lambda pod: kubelet.wait(pod, "ErrImagePull"))

    tenant.edit(engine={"image": "localhost/typo:1"})
    tenant.wait(reason="ImagePullFailed", serving="baseline")
    kubelet.run(tenant.pod("baseline"), ready=False)
    tenant.wait(where=lambda status: status["baseline"]["readyReplicas"] == 0)
    assert tenant.image("baseline") == "localhost/vllm:1"

    script(speculative=hold, baseline=hold)
    tenant.edit(engine=NEW_IMAGE)
    tenant.until(
        "both to be updated",
        lambda: {tenant.image(v) for v in ("baseline", "speculative")} == {"localhost/vllm:2"},
    )


def test_a_greedy_variant_gets_no_traffic_without_consent(tenant, kubelet):
    tenant.apply(specs.greedy_inference(traffic={"variant": "Speculative"}))
    resource = tenant.ready(serving="baseline")
    assert condition(resource, "Serving")["reason"] == "SamplingNotPreserved"
    assert "allowGreedy" in condition(resource)["message"]
    assert tenant.event("SamplingNotPreserved")["type"] == "Warning"

    tenant.annotate(traffic_override="speculative")
    kubelet.run(tenant.pod("baseline"), ready=False)
    tenant.wait(trafficOverride="speculative", where=lambda status: status["baseline"]["readyReplicas"] == 0)
    assert (tenant.front(), tenant.events("TrafficSwitched")) == ("baseline", [])

    tenant.edit(traffic={"allowGreedy": True})
    tenant.wait(serving="speculative")


def test_a_greedy_pod_that_a_rollout_has_not_replaced_yet_still_gets_no_traffic(tenant, script):
    tenant.apply(specs.greedy_inference(replicas={"baseline": 0, "speculative": 2}))
    tenant.ready()
    script(speculative=hold)

    tenant.edit(engine=NEW_IMAGE | {"profile": "Upstream"})

    tenant.wait(reason="Pending", where=lambda status: status["speculative"]["readyReplicas"] == 1)
    assert tenant.front() == "baseline"


def test_where_the_twin_may_not_serve_the_outage_is_announced(tenant, script):
    tenant.apply(specs.greedy_inference(rollout=specs.NO_SOAK))
    tenant.ready()
    baseline = tenant.pod_uids("baseline")
    script(baseline=hold)

    tenant.edit(engine={"maxModelLen": 512})
    tenant.pod("baseline", other_than=baseline)

    warning = tenant.event("FrontServiceDown")
    assert warning["type"] == "Warning"
    assert "is down until the baseline variant has restarted" in warning["message"]
    assert "traffic.allowGreedy" in condition(tenant.wait(reason="Pending", serving="baseline"))["message"]


def test_pausing_stops_every_change_but_the_override(tenant):
    tenant.apply(specs.inference(rollout=specs.NO_SOAK))
    shared_hash = tenant.ready()["status"]["sharedHash"]
    pods = tenant.pod_uids()

    tenant.annotate(paused="true")
    tenant.wait(reason="Paused", paused=True)
    tenant.edit(engine=NEW_IMAGE, replicas={"baseline": 0}, traffic={"variant": "Speculative"})
    paused = tenant.wait(reason="Paused", serving="baseline", sharedHash=shared_hash)
    assert (condition(paused)["status"], condition(paused, "Serving")["status"]) == ("False", "True")
    tenant.annotate(traffic_override="speculative")
    tenant.wait(serving="speculative", trafficOverride="speculative")
    assert (tenant.pod_uids(), tenant.front()) == (pods, "speculative")

    tenant.annotate(paused=None, traffic_override=None)
    tenant.ready(paused=None)
    assert tenant.image("speculative") == "localhost/vllm:2"


def test_auto_follows_the_last_conclusive_verdict_on_the_current_settings(tenant, kubelet):
    def run_ends(verdict):
        kubelet.finish(tenant.job_pod("benchmark"), {"result": specs.benchmark_result(verdict)})

    tenant.apply(
        specs.inference(traffic={"variant": "Auto", "benchmarkRef": {"name": "bench"}}), specs.benchmark()
    )
    tenant.ready(serving="baseline")
    run_ends("Faster")
    tenant.ready(serving="speculative", verdict="Faster")
    tenant.until("the Event", lambda: "bench found Faster" in tenant.event("TrafficSwitched")["message"])

    for minutes in (1, 2, 3):  # enough to push the conclusive result out of the three that are kept
        tenant.edit("bench", "SpeculativeBenchmark", maxDuration=f"{minutes}m")
        run_ends("Inconclusive")
        tenant.wait("bench", "SpeculativeBenchmark", verdict="Inconclusive")
        tenant.ready(serving="speculative", verdict="Inconclusive")

    tenant.edit(replicas={"baseline": 0, "speculative": 2})
    tenant.ready(serving="speculative", verdict="Inconclusive")

    tenant.edit(speculation={"numSpeculativeTokens": 9}, replicas={"baseline": 1, "speculative": 1})
    tenant.ready(serving="baseline", verdict=None)
