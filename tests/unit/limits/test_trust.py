"""The trust rules of docs/security.md that need no cluster.

The operator's own ServiceAccount is refused in cluster/test_pair.py. e2e/test_trust.py has the API server
enforce the Pod Security Standard, and searches real logs, statuses and Events for keys.
"""

import json
import re

import pytest
import yaml

from specinference.api.crds import crds
from specinference.api.jobs import BenchmarkPlan, JobLine, PreflightPlan
from specinference.api.replay import ReplayPlan
from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference, SpeculativeTuning
from specinference.manifests.jobs import benchmark_job, preflight_job
from specinference.manifests.tuning import replay_job
from tests.harness.bad_resources import TRUST, tuning, workloads
from tests.harness.scripted_engine import reply_to
from tests.harness.specs import benchmark, trainium_inference
from tests.unit.bench.samples import QUICK
from tests.unit.limits.capped import RUN_SECONDS, call, command, refusal
from tests.unit.limits.test_resources import parse_as_the_operator

PRIVILEGE = re.compile(
    r"host[A-Z]|privilege|securityContext|capabilities|sysctl|propagation|csi|projected", re.I
)
PAIR = trainium_inference(
    model="pvc://models/target",
    cache={"claimName": "cache"},
    hub={"tokenSecretRef": {"name": "keys", "key": "hub"}},
    engine={"apiKeySecretRef": {"name": "keys", "key": "api"}},
)
KEY, PROMPT = "sk-only-for-this-test", "confidential merger"


def field_names(schema):
    for name, field in schema.get("properties", {}).items():
        yield name
        yield from field_names(field.get("items", field))


def benchmark_plan(baseline="http://baseline", speculative="http://speculative", **fields):
    return BenchmarkPlan(
        run="run-1",
        namespace="team",
        inference="pair",
        baseline_url=baseline,
        speculative_url=speculative,
        model="m",
        profile="Upstream",
        method="DraftModel",
        num_speculative_tokens=4,
        max_model_len=4096,
        concurrency=[1],
        max_seconds=1800,
        margin_percent=5,
        **fields,
    )


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    """Every kind of pod that the operator starts."""
    file = tmp_path_factory.mktemp("pair") / "pair.json"
    file.write_text(json.dumps(PAIR))
    children = yaml.safe_load_all(command("render", file, "--image=ours").out)
    pair, mounted = SpeculativeInference.parse(PAIR), workloads(1, prompts="configmap://prompts/chat")
    measuring = benchmark_plan(workloads=mounted, artifacts="pvc://records")
    replaying = ReplayPlan(
        baseline_url="http://baseline",
        model=pair.spec.model,
        profile=pair.spec.profile,
        drafts=[],
        windows=[2],
        workloads=mounted,
        prompts_per_workload=1,
    )
    owners = [
        *(child for child in children if child["kind"] == "Deployment"),
        preflight_job("job", pair, PreflightPlan.of(pair.spec), "ours"),
        benchmark_job("job", SpeculativeBenchmark.parse(benchmark()), pair.spec, measuring, "ours"),
        replay_job("job", SpeculativeTuning.parse(tuning()), pair.spec, replaying, "ours"),
    ]
    return [owner["spec"]["template"]["spec"] for owner in owners]


def containers(pods):
    return [container for pod in pods for container in pod.get("initContainers", []) + pod["containers"]]


def test_no_field_offers_a_privilege_or_the_host():
    schemas = (crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] for crd in crds())
    names = {name for schema in schemas for name in field_names(schema["properties"]["spec"])}
    assert {"tolerationSeconds", "extraBody", "maxTrials"} <= names
    assert list(filter(PRIVILEGE.search, names)) == []


@pytest.mark.parametrize("case", TRUST)
def test_a_resource_that_reaches_further_is_refused(case):
    resource, field = TRUST[case]
    assert refusal(call(parse_as_the_operator, resource)).startswith(field)


def test_a_command_refuses_a_way_out_of_a_claim():
    assert "may not contain '..'" in refusal(command("prompts", "pvc://claim/../other/chat.txt"))


def test_no_pod_has_a_privilege_a_part_of_the_host_or_a_token_for_the_api(pods):
    assert not re.search(r'"(host[A-Z]\w*|privileged|add)":', json.dumps(pods))
    assert [pod["automountServiceAccountToken"] for pod in pods] == [False] * 5
    sources = {source for pod in pods for volume in pod["volumes"] for source in volume.keys() - {"name"}}
    assert sources <= {"configMap", "downwardAPI", "emptyDir", "persistentVolumeClaim", "projected"}


def test_our_containers_meet_the_restricted_standard(pods):
    ours = [container for container in containers(pods) if container["image"] == "ours"]
    assert {each["name"] for each in ours} == {"fetch", "metrics", "preflight", "benchmark", "replay"}
    for context in (container["securityContext"] for container in ours):
        assert (context["runAsNonRoot"], context["allowPrivilegeEscalation"]) == (True, False)
        assert context["runAsUser"] > 0
        assert context["capabilities"] == {"drop": ["ALL"]}
        assert context["seccompProfile"] == {"type": "RuntimeDefault"}


def test_a_secret_goes_only_to_the_containers_that_need_it(pods):
    def holders(key):
        source = {"secretKeyRef": {"name": "keys", "key": key}}
        return {
            container["name"]
            for container in containers(pods)
            if any(variable.get("valueFrom") == source for variable in container["env"])
        }

    assert holders("hub") == {"preflight", "fetch", "replay"}
    assert holders("api") == {"vllm", "benchmark", "replay"}


@pytest.fixture
def indiscreet(engine, monkeypatch):
    """A server whose errors repeat the key and a prompt, from its fourth request after the warm-up."""

    def start(prompt):
        error = json.dumps({"error": {"message": f"It failed on {prompt} for {KEY}", "code": 500}})
        return engine(**QUICK, fault="verbatim", verbatim=[f"data: {error}\n\n".encode()], fault_after=6)

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return start


def test_a_prompt_is_only_in_the_raw_records_and_a_key_is_nowhere(bench, indiscreet, tmp_path):
    (tmp_path / "chat.txt").write_text(f"{PROMPT}\n")
    result = bench(f"--prompts={tmp_path}/chat.txt", speculative=indiscreet(PROMPT))
    assert "It failed on" in result["reason"]

    files = {path.name: path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert [name for name, text in files.items() if KEY in text] == []
    assert [name for name, text in files.items() if "confidential" in text] == ["requests.jsonl"]
    # None is a CSV, in which a spreadsheet would take a prompt for a formula.
    assert {name.rpartition(".")[2] for name in files} == {"html", "json", "jsonl"}


def test_the_log_of_a_job_holds_no_key_prompt_or_reply(engine, indiscreet):
    prompts = json.loads(command("prompts", "--json", "builtin://open").out)["prompts"]
    texts = [prompt["messages"][-1]["content"] for prompt in prompts]
    baseline, speculative = engine(**QUICK), indiscreet(" ".join(texts))
    plan = benchmark_plan(baseline.url, speculative.url, workloads=workloads(1))

    ending = command("job", "benchmark", plan.model_dump_json(), cpu_seconds=RUN_SECONDS)

    assert "It failed on" in JobLine.all_in(ending.out)[-1].result["reason"]
    replies = ("".join(reply_to(request["messages"], 3)) for request in baseline.requests)
    private = [KEY, *(text[:30] for text in texts), *replies]
    assert [text for text in private if text in ending.out + ending.err] == []
