"""The two pod templates differ in the speculative settings and the variant's name, and in nothing else."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from specinference.api.instances import INSTANCES
from specinference.api.methods import DraftKind
from specinference.api.profiles import Profile, Variant
from specinference.api.resources import SpeculativeInference
from specinference.manifests.model_pod import pod_template
from tests.harness.specs import inference

words = st.text("abc$()-{} é", min_size=1, max_size=6)
names = st.from_regex(r"[a-c]{1,4}", fullmatch=True)
secrets = st.fixed_dictionaries({"name": names, "key": names})
variables = st.lists(
    st.fixed_dictionaries({"name": names | st.just("VLLM_USE_V1"), "value": words}),
    max_size=3,
    unique_by=lambda variable: variable["name"],
)
models = st.sampled_from(["acme/a", "acme/b@main", "s3://bucket/m", "pvc://one/m", "pvc://two/m"])


def optional(**fields):
    return st.fixed_dictionaries({}, optional=fields)


@st.composite
def inferences(draw):
    profile = draw(st.sampled_from(Profile))
    method = draw(st.sampled_from(profile.traits.methods))
    instance = draw(st.sampled_from([None, *INSTANCES]))
    allocations = ["DevicePlugin"] if str(instance).startswith("inf2") else ["DevicePlugin", "DRA"]
    engine = optional(
        maxModelLen=st.integers(16, 2**17),
        maxNumSeqs=st.integers(1, 64),
        dtype=st.just("bfloat16"),
        extraArgs=st.lists(words.map("--note={}".format), max_size=2),
        env=variables,
        apiKeySecretRef=secrets,
        startupTimeout=st.just("1h30m"),
        resources=st.just({"limits": {"memory": "8Gi"}}),
        **({"neuronConfig": st.dictionaries(names, words, max_size=2)} if profile.is_neuron else {}),
    )
    others = optional(
        servedModelName=names,
        cache=st.fixed_dictionaries({"claimName": st.sampled_from(["one", "cache"])}),
        hub=st.fixed_dictionaries({"tokenSecretRef": secrets}),
        pod=optional(
            env=variables, serviceAccountName=names, labels=st.dictionaries(names, names, max_size=2)
        ),
    )
    resource = inference(
        model=draw(models),
        speculation={
            "method": method,
            "draftModel": None if method.traits.draft is DraftKind.NONE else draw(models),
            "numSpeculativeTokens": draw(st.integers(2, 32)),
        },
        engine=draw(engine)
        | {
            "profile": profile,
            "tensorParallelSize": draw(st.integers(1, INSTANCES[instance].cores if instance else 8)),
        },
        hardware=instance and {"instanceType": instance, "allocation": draw(st.sampled_from(allocations))},
        **draw(others),
    )
    return SpeculativeInference.parse(resource)


def without_speculation(args):
    assert args[-2] == "--speculative-config"
    args = args[:-2]
    for flag in {"--override-neuron-config", "--additional-config"} & {*args}:
        place = args.index(flag) + 1
        config = json.loads(args[place])
        for switch in ("enable_fused_speculation", "enable_eagle_speculation", "is_eagle3"):
            config.get("override_neuron_config", config).pop(switch, None)
        args[place] = json.dumps(config, sort_keys=True, separators=(",", ":"))
    return args


def plan_without_speculation(text):
    plan = json.loads(text)
    plan["models"].pop("/models/draft", None)
    if "compiled" in plan:
        shape = plan["compiled"]["shape"]
        shape["args"] = json.dumps(without_speculation(json.loads(shape["args"])))
    return json.dumps(plan, ensure_ascii=False, separators=(",", ":"))


def as_baseline(template, spec):
    """The speculative template with exactly what speculation may add taken out again."""
    template["metadata"]["labels"]["specinference.io/variant"] = "baseline"
    pod = template["spec"]
    (sidecar, fetch), [engine] = pod["initContainers"], pod["containers"]
    engine["args"] = without_speculation(engine["args"])
    fetch["args"][-1] = plan_without_speculation(fetch["args"][-1])
    sidecar["args"][sidecar["args"].index("--variant") + 1] = "baseline"
    if "--fetch-plan" in sidecar["args"]:
        sidecar["args"][-1] = plan_without_speculation(sidecar["args"][-1])

    draft = spec.speculation.draft_model or ""
    if draft.startswith("pvc://") and draft != spec.model:
        volume = fetch["volumeMounts"].pop()["name"]
        if not any(mount["name"] == volume for mount in fetch["volumeMounts"]):
            pod["volumes"] = [kept for kept in pod["volumes"] if kept["name"] != volume]
    return template


@settings(max_examples=200)
@given(inferences())
def test_the_templates_differ_in_speculation_alone(resource):
    baseline, speculative = (pod_template(resource, variant, "ours") for variant in Variant)

    assert "speculative-config" not in json.dumps(baseline)
    speculative = as_baseline(speculative, resource.spec)
    for template in (baseline, speculative):
        template["spec"]["volumes"].sort(key=lambda volume: volume["name"])
    assert speculative == baseline


@given(inferences(), st.sampled_from(Variant))
def test_no_value_can_be_expanded_and_no_name_is_given_twice(resource, variant):
    pod = pod_template(resource, variant, "ours")["spec"]

    for container in pod["initContainers"] + pod["containers"]:
        env = container.get("env", [])
        assert len({variable["name"] for variable in env}) == len(env)
        for value in [*container["args"], *(variable.get("value", "") for variable in env)]:
            assert "$" not in value.replace("$$", "")
    claims = [
        volume["persistentVolumeClaim"]["claimName"]
        for volume in pod["volumes"]
        if "claim-" in volume["name"]
    ]
    assert len(set(claims)) == len(claims)
