"""Preflight stands between an edit and the devices."""

from tests.harness import specs
from tests.harness.fake_kubelet import plan_of
from tests.harness.tenant import condition

MISMATCH = {"severity": "Error", "reason": "TokenizerMismatch", "message": "49,152 tokens against 50,257."}


def hub(kubelet, heads):
    """A preflight that refuses acme/bad, and resolves every other branch to its commit in `heads`."""

    def check(pod):
        models = [plan_of(pod)[field] for field in ("model", "draftModel")]
        commits = {model: model.partition("@")[2] or heads[model] for model in models if model != "acme/bad"}
        passed = len(commits) == len(models)
        kubelet.finish(
            pod, {"result": {"passed": passed, "findings": [] if passed else [MISMATCH], "commits": commits}}
        )

    return check


def fetched(tenant, variant):
    return tenant.pod(variant)["spec"]["initContainers"][1]["args"][-1]


def test_a_failed_preflight_creates_no_model_pod(tenant, kubelet, script):
    script(preflight=hub(kubelet, {"acme/target": "a" * 40}))
    tenant.apply(specs.inference(speculation={"draftModel": "acme/bad"}))

    resource = tenant.wait(reason="TokenizerMismatch")

    assert condition(resource, "Stalled")["message"] == MISMATCH["message"]
    assert condition(resource, "PreflightPassed")["status"] == "False"
    assert tenant.list("Deployment") == []
    assert tenant.event("TokenizerMismatch")["type"] == "Warning"


def test_a_bad_edit_leaves_the_pods_alone_and_the_corrected_one_gets_through(tenant, kubelet, script):
    heads = {"acme/target": "a" * 40, "acme/draft": "b" * 40, "acme/good": "c" * 40}
    script(preflight=hub(kubelet, heads))
    tenant.apply(specs.inference())
    before, pods = tenant.ready()["status"], tenant.pod_uids()

    tenant.edit(
        speculation={"draftModel": "acme/bad"}, traffic={"variant": "Speculative"}, replicas={"baseline": 2}
    )
    held = tenant.wait(
        reason="TokenizerMismatch", where=lambda status: status["baseline"]["readyReplicas"] == 2
    )

    assert pods < tenant.pod_uids()
    assert (held["status"]["speculationHash"], tenant.front()) == (before["speculationHash"], "speculative")

    baseline = tenant.pod_uids("baseline")
    tenant.edit(speculation={"draftModel": "acme/good"})
    tenant.ready(models={"acme/target": "a" * 40, "acme/good": "c" * 40})
    assert f"acme/good@{'c' * 40}" in fetched(tenant, "speculative")
    assert tenant.pod_uids("baseline") == baseline


def test_a_branch_that_moves_restarts_nothing(tenant, kubelet, script):
    heads = {"acme/target": "a" * 40, "acme/draft": "b" * 40}
    script(preflight=hub(kubelet, heads))
    tenant.apply(specs.inference())
    tenant.ready(models=heads)
    pinned, pods = dict(heads), tenant.pod_uids()
    assert f"acme/target@{'a' * 40}" in fetched(tenant, "baseline")

    heads.update({"acme/target": "d" * 40, "acme/draft": "e" * 40})
    tenant.delete("ConfigMap", "pair-preflight")
    tenant.until("a new check", lambda: tenant.get("ConfigMap", "pair-preflight"))

    tenant.ready(models=pinned)
    assert tenant.pod_uids() == pods


def test_a_curable_failure_is_tried_again(tenant, kubelet, script):
    outage = {"reason": "StorageUnreachable", "message": "The hub does not answer.", "curable": True}
    script(preflight=lambda pod: kubelet.finish(pod, {"error": outage}))
    tenant.apply(specs.inference())

    assert condition(tenant.wait(reason="StorageUnreachable"), "Reconciling")["status"] == "True"
    script(preflight=None)
    tenant.ready()


def test_a_preflight_pod_that_cannot_start_says_why(tenant, kubelet, script):
    script(preflight=lambda pod: kubelet.wait(pod, "CreateContainerConfigError", 'secret "hub" not found'))
    tenant.apply(specs.inference(hub={"tokenSecretRef": {"name": "hub", "key": "token"}}))

    assert 'secret "hub" not found' in condition(tenant.wait(reason="ContainerNotCreated"))["message"]
