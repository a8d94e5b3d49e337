"""What AWS's images need to be told, where their defaults would do something else."""

import json

import pytest

from specinference.api.profiles import Profile, Variant
from specinference.api.resources import SpeculativeInference
from specinference.engines.launch import launch
from tests.harness.specs import inference

FUSED, EAGLE = "enable_fused_speculation", "enable_eagle_speculation"


def launch_of(profile, method, variant=Variant.SPECULATIVE, **engine):
    resource = inference(engine={"profile": profile, **engine}, speculation={"method": method})
    return launch(SpeculativeInference.parse(resource).spec, variant)


def nxd_config(args):
    if "--override-neuron-config" in args:
        return json.loads(args[args.index("--override-neuron-config") + 1])
    return json.loads(args[args.index("--additional-config") + 1])["override_neuron_config"]


@pytest.mark.parametrize(
    ("profile", "method", "switches"),
    [
        ("NeuronFork", "DraftModel", [FUSED]),
        ("NeuronFork", "Eagle", [FUSED, EAGLE]),
        ("NeuronPlugin", "Eagle", [FUSED, EAGLE]),
        ("NeuronPlugin", "Eagle3", [FUSED, EAGLE, "is_eagle3"]),
    ],
)
def test_nxd_inference_is_told_the_method_by_its_own_switches(profile, method, switches):
    baseline, speculative = (nxd_config(launch_of(profile, method, variant).args) for variant in Variant)

    assert baseline == {"save_sharded_checkpoint": True}
    assert speculative == baseline | dict.fromkeys(switches, True)


def test_speculation_is_greedy_on_both_profiles_of_nxd_inference():
    greedy = [profile for profile in Profile if profile.traits.greedy_only]
    assert greedy == [Profile.NEURON_FORK, Profile.NEURON_PLUGIN]


def test_the_native_engine_waits_for_its_compile_as_long_as_the_pod_does():
    env = launch_of("NeuronNative", "Eagle3", startupTimeout="3h").env
    assert env["VLLM_ENGINE_READY_TIMEOUT_S"] == env["VLLM_NEURON_BARRIER_TIMEOUT"] == "10800"
