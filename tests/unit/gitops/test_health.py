import pytest
import yaml
from lupa.lua51 import LuaError

from tests.harness.argocd import EXAMPLES, health_of, run_check

KINDS = ("SpeculativeInference", "SpeculativeBenchmark", "SpeculativeTuning")


def resource(kind="SpeculativeInference", **fields):
    return {"apiVersion": "specinference.io/v1alpha1", "kind": kind, "metadata": {"generation": 2}, **fields}


def status(*true_types, reason="Because", **fields):
    conditions = [
        {"type": name, "status": str(name in true_types), "reason": reason, "message": f"about {name}"}
        for name in ("Comparable", "Ready", "Reconciling", "Stalled")
    ]
    return {"observedGeneration": 2, "conditions": conditions, **fields}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("written", "health"),
    [
        (status("Ready"), ("Healthy", "about Ready")),
        (status("Reconciling"), ("Progressing", "about Ready")),
        (status("Stalled"), ("Degraded", "about Stalled")),
        ({"observedGeneration": 2}, ("Progressing", "")),
    ],
)
def test_health_follows_the_conditions(kind, written, health):
    assert health_of(resource(kind, status=written)) == health


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"status": {"observedGeneration": -1}},
        {"status": status("Ready", observedGeneration=1)},
        {"status": status("Stalled", observedGeneration=1)},
    ],
)
def test_a_spec_that_the_operator_has_not_seen_is_progressing(fields):
    assert health_of(resource(**fields)) == ("Progressing", "Waiting for the operator to see this spec")


@pytest.mark.parametrize(
    ("written", "health"),
    [
        (status("Ready", paused=True), "Suspended"),
        (status("Ready", paused=False), "Healthy"),
        (status("Ready", reason="ScaledToZero"), "Suspended"),
        (status("Stalled", paused=True), "Degraded"),
    ],
)
def test_a_pair_that_rests_on_purpose_is_suspended_unless_it_has_stalled(written, health):
    assert health_of(resource(status=written))[0] == health


def test_the_patch_holds_the_script():
    patch = yaml.safe_load((EXAMPLES / "argocd-cm-patch.yaml").read_text())
    assert list(patch["data"].values()) == [(EXAMPLES / "health.lua").read_text()] * len(KINDS)


@pytest.mark.parametrize("call", ['string.len("a")', '("a"):len()', "math.floor(1)"])
def test_the_checks_run_without_what_argocd_withholds(call):
    with pytest.raises(LuaError, match="attempt to index"):
        run_check(f"return {{status = {call}}}", {})
