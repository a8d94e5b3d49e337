"""A finding or a bar holds back settings that do not run yet. Of those that do, it only warns."""

from tests.harness import specs
from tests.harness.tenant import INFERENCE, condition

LOSSY = {"extraConfig": {"rejection_sample_method": "fly"}}
SPECULATIVE = {"variant": "Speculative"}


def test_a_method_that_the_release_lacks_gets_no_job_and_no_pod(tenant):
    tenant.apply(specs.inference(engine={"image": "vllm/vllm-openai:v0.12.0"}))

    resource = tenant.wait(reason="MethodNotSupported")

    assert "0.15 and later" in condition(resource, "Stalled")["message"]
    assert tenant.list("Job") == tenant.list("Deployment") == []


def test_errors_in_what_already_runs_are_warnings_until_an_edit_restarts_it(tenant, kubelet, script):
    wrong = {"severity": "Error", "reason": "MethodMismatch", "message": "It is another method's head."}
    script(preflight=lambda pod: kubelet.finish(pod, {"result": {"passed": False, "findings": [wrong]}}))
    engine = {"extraArgs": ["--per-request-spec-decode-metrics=summary"]}
    tenant.apply(specs.inference(preflightPolicy="Skip", engine=engine, traffic=SPECULATIVE))
    tenant.ready(serving="speculative")
    pods = tenant.pod_uids()

    tenant.edit(preflightPolicy="Enforce", replicas={"baseline": 2})

    assert [tenant.event(reason)["type"] for reason in ("MethodMismatch", "SettingNotSupported")] == [
        "Warning"
    ] * 2
    resource = tenant.ready(
        serving="speculative", where=lambda status: status["baseline"]["readyReplicas"] == 2
    )
    assert condition(resource, "PreflightPassed")["reason"] == "AlreadyRunning"
    assert wrong["message"] in condition(resource, "PreflightPassed")["message"]

    tenant.edit(speculation={"numSpeculativeTokens": 6})
    tenant.wait(reason="SettingNotSupported", serving="speculative")
    assert pods < tenant.pod_uids()
    assert len(tenant.events("MethodMismatch")) == 1


def test_a_lossy_variant_serves_only_with_consent(tenant):
    tenant.apply(specs.inference(speculation=LOSSY, traffic=SPECULATIVE))
    resource = tenant.ready(serving="baseline")
    assert condition(resource, "Serving")["reason"] == "LossyVerification"
    pods = tenant.pod_uids()

    tenant.edit(traffic={"allowLossy": True})

    tenant.ready(serving="speculative")
    assert tenant.pod_uids() == pods


def test_lossy_pods_are_barred_until_the_last_of_them_has_been_replaced(tenant, kubelet, script):
    tenant.apply(specs.inference(speculation=LOSSY, traffic=SPECULATIVE, replicas={"speculative": 2}))
    tenant.ready(serving="baseline")
    held = []
    script(speculative=held.append)

    tenant.edit(speculation={"extraConfig": None})
    tenant.until("a new pod", lambda: held)
    assert condition(tenant.wait(serving="baseline"), "Serving")["reason"] == "LossyVerification"

    script(speculative=None)
    kubelet.run(held[0])
    tenant.ready(serving="speculative")


def test_a_correction_waits_for_an_edit_that_restarts_both_and_says_so(tenant):
    def variables():
        engines = (pod["spec"]["containers"][0] for pod in tenant.pods())
        return [engine.get("env") for engine in engines]

    tenant.apply(specs.inference(rollout=specs.NO_SOAK))
    before, pods = tenant.ready()["status"], tenant.pod_uids()

    tenant.edit(engine={"version": "0.9.1"})
    assert "put it in engine.env" in tenant.event("CorrectionPending")["message"]
    tenant.ready(sharedHash=before["sharedHash"])
    assert tenant.pod_uids() == pods

    tenant.edit(engine={"maxNumSeqs": 8})
    resource = tenant.ready(corrections={"VLLM_USE_V1": "0"})
    assert variables() == [[{"name": "VLLM_USE_V1", "value": "0"}]] * 2
    assert "VLLM_USE_V1" not in condition(resource, "PreflightPassed")["message"]


def test_the_pods_and_the_front_service_get_their_settings_and_lose_them_again(tenant):
    def annotations():
        return tenant.get("Service", "pair")["metadata"].get("annotations")

    spread = {
        "pod": {"topologySpreadConstraints": [specs.SPREAD]},
        "service": {"annotations": {"dns": "chat"}},
    }
    tenant.apply(specs.inference(**specs.merged(specs.TEMPLATE_VOLUME, spread)))
    tenant.ready()
    pods = tenant.pod_uids()
    assert annotations() == {"dns": "chat"}
    assert "templates" in {volume["name"] for volume in tenant.pod("baseline")["spec"]["volumes"]}

    tenant.edit(traffic=SPECULATIVE)
    tenant.ready(serving="speculative")
    assert annotations() == {"dns": "chat"}
    tenant.patch(INFERENCE, "pair", {"spec": {"service": None}})

    tenant.until("the annotation to go", lambda: not annotations())
    assert tenant.pod_uids() == pods
