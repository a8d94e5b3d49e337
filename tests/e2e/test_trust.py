"""Real Jobs and downloads: under the restricted Pod Security Standard, and with secrets that stay secret."""

import json
import subprocess
import sys

from tests.e2e import stand_in
from tests.harness import specs
from tests.harness.documentation import ROOT
from tests.harness.tenant import BENCHMARK, INFERENCE, condition
from tests.harness.tiny_models import TOKENS, write_draft, write_model

HUB_TOKEN, API_KEY = "hf_onlyForThisTest", "sk-only-for-this-test"
LITERAL = "$(HOME) $$ `id`; exit"


def start_hub(cluster, folder):
    swapped = [*TOKENS[:-2], TOKENS[-1], TOKENS[-2]]
    models = {
        "acme/target": write_model(folder / "target"),
        "acme/draft": write_draft(folder / "draft"),
        "acme/swapped": write_draft(folder / "swapped", tokens=swapped),
    }
    argv = [
        sys.executable,
        "-m",
        "tests.harness.local_hub",
        f"--listen={cluster.node_ip}:0",
        f"--token={HUB_TOKEN}",
    ]
    hub = cluster.popen(
        [*argv, *(f"{name}={path}" for name, path in models.items())],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
    )
    return hub.stdout.readline().strip()


def enforce(tenant, level):
    labels = {"pod-security.kubernetes.io/enforce": level}
    tenant.cluster.patch("Namespace", tenant.namespace, None, {"metadata": {"labels": labels}})


def test_from_a_private_hub_to_a_verdict(tenant, tmp_path):
    tenant.patience = 240
    keys = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}
    pair = stand_in.pair(
        model="acme/target",
        speculation={"draftModel": "acme/swapped"},
        hub={"tokenSecretRef": {"name": "keys", "key": "hub"}},
        engine={
            "apiKeySecretRef": {"name": "keys", "key": "api"},
            "env": [{"name": "NOTE", "value": LITERAL}],
        },
        pod={"env": [{"name": "HF_ENDPOINT", "value": start_hub(tenant.cluster, tmp_path)}]},
    )
    enforce(tenant, "restricted")
    tenant.apply(keys | {"stringData": {"hub": HUB_TOKEN, "api": API_KEY}}, pair)

    refused = tenant.wait(reason="TokenizerMismatch")
    assert any(token in condition(refused)["message"] for token in TOKENS[-2:])
    assert tenant.list("Deployment") == []

    enforce(tenant, "baseline")
    tenant.edit(speculation={"draftModel": "acme/draft"})
    assert sorted(tenant.ready()["status"]["models"]) == ["acme/draft", "acme/target"]
    pod = tenant.pod("baseline")["metadata"]["name"]
    note = tenant.cluster.kubectl("exec", f"--namespace={tenant.namespace}", pod, "--", "printenv", "NOTE")
    assert note.stdout == f"{LITERAL}\n"

    enforce(tenant, "restricted")
    workload = {"name": "open", "prompts": "builtin://open", "maxPrompts": 8, "maxTokens": 16}
    tenant.apply(specs.benchmark(workloads=[workload], concurrency=[1]))
    [scenario] = tenant.wait("bench", BENCHMARK, phase="Complete")["status"]["scenarios"]
    assert scenario["tokensPerStep"] > 2
    assert scenario["verdict"] != "Invalid"

    logs = [
        stand_in.log_of(tenant, pod, name) for pod in tenant.pods() for name in ("fetch", "metrics", "vllm")
    ]
    operators = [pod["metadata"]["name"] for pod in tenant.cluster.list("Pod", "specinference")]
    logs += [tenant.cluster.logs(name, "specinference") for name in operators]
    assert any("leading as" in log for log in logs)
    everything = json.dumps(
        [logs, tenant.children(), *map(tenant.list, (INFERENCE, BENCHMARK, "Pod", "Event"))]
    )
    assert "acme/target" in everything
    assert HUB_TOKEN not in everything
    assert API_KEY not in everything


def test_a_real_crash_is_diagnosed_from_the_log(tenant, tmp_path):
    stand_in.add_models(tenant, tmp_path)
    crash = {"name": "STAND_IN_CRASH", "value": "ERROR NRT: Neuron cores are not contiguous"}
    tenant.apply(stand_in.pair(engine={"env": [crash]}, replicas={"speculative": 0}, preflightPolicy="Skip"))

    failed = tenant.wait(
        reason="EngineFailed", where=lambda status: "Cause:" in status["baseline"]["message"]
    )

    assert f'Neuron scheduler, or use DRA. Cause: "{crash["value"]}"' in condition(failed)["message"]
