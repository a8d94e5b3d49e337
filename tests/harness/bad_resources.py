"""Resources just past a limit or a rule, with the field to blame, and their neighbours just within it.

The API server and `render` are both held to these tables, so that the CEL rules and the validators agree.
"""

from typing import NamedTuple

from tests.harness.specs import (
    AUTO,
    TABLE,
    TEMPLATE_VOLUME,
    benchmark,
    greedy_inference,
    inference,
    resource,
    services_benchmark,
    trainium_inference,
    with_method,
)

NEURON = "public.ecr.aws/neuron/pytorch-inference-vllm-neuronx"
PLUGIN = {"image": f"{NEURON}:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04", "profile": None}
NATIVE = {"image": f"{NEURON}:0.21.0.1.0.0-neuronx-py313-sdk2.31.1-ubuntu24.04", "profile": None}


def window(size):
    return {"numSpeculativeTokens": size}


def arguments(*extra):
    return inference(engine={"extraArgs": list(extra)})


def workloads(count, **fields):
    return [{"name": f"w{index}", "prompts": "builtin://open", **fields} for index in range(count)]


def tuning(**spec):
    return resource("SpeculativeTuning", "tune", {"inferenceRef": {"name": "pair"}, **spec})


def table(*rows):
    listed = [{"upTo": size, "numSpeculativeTokens": window} for size, window in rows]
    return inference(speculation={"windowByBatchSize": listed})


def volume(name="own", path="/own", **source):
    mounts = [{"name": name, "mountPath": path}]
    return inference(pod={"volumes": [{"name": name, **source}]}, engine={"volumeMounts": mounts})


def drafts(count):
    return [f"acme/draft-{index}" for index in range(count)]


def body_of(size):
    """Of so many bytes as compact JSON."""
    return {"a": "x" * (size - len('{"a":""}'))}


def bodies(*sizes):
    return [
        each | {"extraBody": body_of(size)} for each, size in zip(workloads(len(sizes)), sizes, strict=True)
    ]


class Limit(NamedTuple):
    at: dict
    past: dict
    field: str
    named: str
    """How our own refusal names the limit."""


def limit(make, at, past, field, named):
    return Limit(make(at), make(past), field, named)


NAME = "metadata.name"
WINDOW = "spec.speculation.numSpeculativeTokens"
ROWS = "spec.speculation.windowByBatchSize"
TP = "spec.engine.tensorParallelSize"

LIMITS = {
    "the length of a name": limit(inference, "n" * 51, "n" * 52, NAME, "at most 51"),
    "a dot in a name": limit(inference, "qwen3-5", "qwen3.5", NAME, "no dots"),
    "the start of a name": limit(inference, "b3", "3b", NAME, "starting with a letter"),
    "a baseline's name": limit(inference, "a-baselines", "a-baseline", NAME, "end in -baseline"),
    "a variant's name": limit(inference, "speculative", "a-speculative", NAME, "or -speculative"),
    "the smallest window": limit(lambda k: inference(speculation=window(k)), 1, 0, WINDOW, "equal to 1"),
    "the largest window": limit(lambda k: inference(speculation=window(k)), 32, 33, WINDOW, "equal to 32"),
    "the smallest window with K-1 guesses": limit(
        lambda k: greedy_inference(speculation=window(k)), 2, 1, WINDOW, "at least 2"
    ),
    "workloads": limit(lambda n: benchmark(workloads=workloads(n)), 16, 17, "spec.workloads", "at most 16"),
    "concurrencies": limit(
        lambda n: benchmark(concurrency=[*range(1, n + 1)]), 8, 9, "spec.concurrency", "at most 8"
    ),
    "a concurrency": limit(lambda n: benchmark(concurrency=[n]), 1024, 1025, "spec.concurrency[0]", "1024"),
    "a tuning's workloads": limit(
        lambda n: tuning(workloads=workloads(n)), 16, 17, "spec.workloads", "at most 16"
    ),
    "a tuning's concurrency": limit(lambda n: tuning(concurrency=n), 1024, 1025, "spec.concurrency", "1024"),
    "a tuning's window": limit(
        lambda k: tuning(numSpeculativeTokens={"max": k}), 32, 33, "spec.numSpeculativeTokens.max", "32"
    ),
    "a tuning's concurrencies": limit(
        lambda n: tuning(concurrencies=[*range(1, n + 1)]), 8, 9, "spec.concurrencies", "at most 8"
    ),
    "rows of windows": limit(
        lambda n: table(*((size + 1, 2) for size in range(n))), 16, 17, ROWS, "at most 16"
    ),
    "drafts": limit(lambda n: tuning(draftModels=drafts(n)), 8, 9, "spec.draftModels", "at most 8"),
    "trials": limit(lambda n: tuning(maxTrials=n), 10, 11, "spec.maxTrials", "equal to 10"),
}

BODY_LIMITS = {
    "a body": limit(lambda n: benchmark(workloads=bodies(n)), 16384, 16385, "spec.workloads", "16 KiB"),
    "a tuning's bodies together": limit(
        lambda n: tuning(workloads=bodies(8192, n)), 8192, 8193, "spec.workloads", "16 KiB"
    ),
}
"""The API server cannot measure a free-form field, so only the operator refuses these."""

TRUST = {
    "a host path": (inference(model="/models/qwen"), "spec.model"),
    "host networking": (inference(pod={"hostNetwork": True}), "spec.pod.hostNetwork"),
    "privileges": (inference(pod={"securityContext": {"privileged": True}}), "spec.pod.securityContext"),
    "a volume of the host": (volume(emptyDir={}, hostPath={"path": "/"}), "spec.pod.volumes["),
    "our own volume": (volume("models", emptyDir={}), "spec.pod.volumes[0].name"),
    "a mount over the model": (
        volume(path="/models/target", emptyDir={}),
        "spec.engine.volumeMounts[0].mountPath",
    ),
    "our own annotation on the Service": (
        inference(service={"annotations": {"specinference.io/revision": "x"}}),
        "spec.service.annotations",
    ),
    "our own label": (inference(pod={"labels": {"specinference.io/variant": "x"}}), "spec.pod.labels"),
    "our own annotation": (
        inference(pod={"annotations": {"specinference.io/revision": "x"}}),
        "spec.pod.annotations",
    ),
    "a model outside": (inference(model="pvc://models/../etc"), "spec.model"),
    "a draft outside": (inference(speculation={"draftModel": "a/b@../c"}), "spec.speculation.draftModel"),
    "a tuning's draft outside": (tuning(draftModels=["s3://bucket/../a"]), "spec.draftModels[0]"),
    "prompts outside": (
        benchmark(workloads=workloads(1, prompts="configmap://prompts/..")),
        "spec.workloads[0].prompts",
    ),
    "artifacts outside": (benchmark(artifacts="pvc://out/.."), "spec.artifacts"),
}

REFUSED = {
    **{f"past {name}": (each.past, each.field) for name, each in LIMITS.items()},
    **TRUST,
    "no draft": (inference(speculation={"draftModel": None}), "spec.speculation.draftModel"),
    "a draft for n-gram": (inference(speculation={"method": "Ngram"}), "spec.speculation.draftModel"),
    "a draft for Suffix": (inference(speculation={"method": "Suffix"}), "spec.speculation.draftModel"),
    "no head for DFlash": (
        with_method("DFlash", speculation={"draftModel": None}),
        "spec.speculation.draftModel",
    ),
    "MTP on the native plugin": (with_method("Mtp", engine=NATIVE), "spec.speculation.method"),
    "rows out of order": (table((8, 2), (4, 5)), ROWS),
    "a row twice": (table((4, 2), (4, 5)), ROWS),
    "no window in any row": (table((4, 0)), ROWS),
    "rows on Neuron": (greedy_inference(speculation={"windowByBatchSize": TABLE}), ROWS),
    "a version that is none": (inference(engine={"version": "latest"}), "spec.engine.version"),
    "a volume of nothing": (volume(), "spec.pod.volumes[0]"),
    "a mount of no volume": (inference(engine=TEMPLATE_VOLUME["engine"]), "spec.engine.volumeMounts"),
    "two ways to name loads": (tuning(concurrency=1, concurrencies=[1, 4]), "spec.concurrencies"),
    "TP 65 on trn2": (trainium_inference(engine={"tensorParallelSize": 65}), TP),
    "TP 32 on inf2": (trainium_inference(hardware={"instanceType": "inf2.48xlarge"}), TP),
    "an unknown instance": (
        trainium_inference(hardware={"instanceType": "m5.large"}),
        "spec.hardware.instanceType",
    ),
    "split cores on trn1": (
        trainium_inference(hardware={"instanceType": "trn1.32xlarge", "logicalNeuronCore": 1}),
        "spec.hardware.logicalNeuronCore",
    ),
    "a repeated flag": (arguments("--max-model-len", "9"), "spec.engine.extraArgs[0]"),
    "with underscores": (arguments("--seed=1", "--tensor_parallel_size=2"), "spec.engine.extraArgs[1]"),
    "in its short form": (arguments("-tp", "2"), "spec.engine.extraArgs[0]"),
    "speculation for both": (arguments("--speculative-config.method=ngram"), "spec.engine.extraArgs[0]"),
    "speculation by shorthand": (arguments("--spec-method", "mtp"), "spec.engine.extraArgs[0]"),
    "TLS in the engine": (arguments("--ssl-certfile=/tls.crt"), "spec.engine.extraArgs[0]"),
    "a flag with its value": (arguments("--block-size 32"), "spec.engine.extraArgs[0]"),
    "no profile": (inference(engine={"profile": None}), "spec.engine.profile"),
    "an old image": (
        inference(engine={"image": f"{NEURON}:0.7.2-neuronx-py310-sdk2.24.1"}),
        "spec.engine.image",
    ),
    "a plain draft on the plugin": (inference(engine=PLUGIN), "spec.speculation.method"),
    "EAGLE on the native plugin": (
        inference(engine=NATIVE, speculation={"method": "Eagle"}),
        "spec.speculation.method",
    ),
    "Neuron settings upstream": (inference(engine={"neuronConfig": {"a": 1}}), "spec.engine.neuronConfig"),
    "a shared compile folder": (
        inference(engine={"env": [{"name": "NEURON_COMPILED_ARTIFACTS", "value": "/x"}]}),
        "spec.engine.env",
    ),
    "a bad duration": (inference(engine={"startupTimeout": "5 hours"}), "spec.engine.startupTimeout"),
    "no time at all": (inference(engine={"startupTimeout": "0s"}), "spec.engine.startupTimeout"),
    "a soak without a unit": (inference(rollout={"soak": 0}), "spec.rollout.soak"),
    "a soak of weeks": (inference(rollout={"soak": "200h"}), "spec.rollout.soak"),
    "Auto with no benchmark": (inference(traffic={"variant": "Auto"}), "spec.traffic.benchmarkRef"),
    "a guard with no benchmark": (inference(traffic={"guard": {}}), "spec.traffic.guard"),
    "a guard's window of a moment": (
        inference(traffic=AUTO | {"guard": {"window": "14s"}}),
        "spec.traffic.guard.window",
    ),
    "verifying without Auto": (inference(rollout={"verify": True}), "spec.rollout.verify"),
    "fewer than no pods": (inference(replicas={"serving": -1}), "spec.replicas.serving"),
    "a budget under nothing": (
        inference(disruption={"maxUnavailable": -1}),
        "spec.disruption.maxUnavailable",
    ),
    "a budget over all": (inference(disruption={"maxUnavailable": "101%"}), "spec.disruption.maxUnavailable"),
    "dedicated pods for Services": (services_benchmark(pods="Dedicated"), "spec.pods"),
    "dedicated pods of two pairs": (benchmark(pods="Dedicated", baselineRef={"name": "b"}), "spec.pods"),
    "a placement timeout for shared pods": (benchmark(placementTimeout="5m"), "spec.placementTimeout"),
    "a schedule with seconds": (benchmark(schedule="0 0 3 * * 0"), "spec.schedule"),
    "a schedule with a time zone": (benchmark(schedule="TZ=Asia/Tokyo 0 3 * * 0"), "spec.schedule"),
    "prompts from the hub": (benchmark(workloads=workloads(1, prompts="a/b")), "spec.workloads[0].prompts"),
    "a latency without a unit": (benchmark(slo={"itl": 40}), "spec.slo.itl"),
    "a latency of nothing": (benchmark(slo={"ttft": "0.0s"}), "spec.slo.ttft"),
    "a target that limits nothing": (benchmark(slo={"percentile": 99}), "spec.slo"),
    "a percentile of 100": (tuning(slo={"itl": "40ms", "percentile": 100}), "spec.slo.percentile"),
    "a demand without a target": (benchmark(requestsPerSecond=20), "spec.requestsPerSecond"),
    "a target and a load to tune for": (tuning(slo={"itl": "40ms"}, concurrency=4), "spec.slo"),
    "a pair and Services": (services_benchmark(inferenceRef={"name": "pair"}), "spec"),
    "nothing to measure": (resource("SpeculativeBenchmark", "bench", {}), "spec"),
    "a pod of its own for a pair": (benchmark(pod={"serviceAccountName": "admin"}), "spec.pod"),
    "another namespace's Service": (
        services_benchmark(
            services={arm: {"name": "a.b", "port": 80} for arm in ("baseline", "speculative")}
        ),
        "spec.services.baseline.name",
    ),
}

ACCEPTED = {
    "a whole target": benchmark(slo={"ttft": "0.8s", "itl": "24.3ms", "e2e": "1m", "percentile": 99.9}),
    "a tuning for a target": tuning(slo={"itl": "40ms", "percentile": 50}, maxConcurrency=8),
    "Services": services_benchmark(pod={"labels": {"a": "b"}}, apiKeySecretRef={"name": "a", "key": "b"}),
    **{name: each.at for name, each in LIMITS.items()},
    "TP 64 on trn2": trainium_inference(engine={"tensorParallelSize": 64}),
    "TP 128 on split cores": trainium_inference(
        engine={"tensorParallelSize": 128}, hardware={"logicalNeuronCore": 1}
    ),
    "n-gram": inference(speculation={"method": "Ngram", "draftModel": None}),
    **{method: with_method(method) for method in ("Mtp", "DFlash", "Suffix")},
    "an MTP head as a draft": inference(speculation={"method": "Mtp"}),
    "DFlash on the native plugin": with_method("DFlash", engine=NATIVE),
    "a window table": table((4, 5), (64, 0)),
    "a volume": volume(path="/models-of-ours", secret={"secretName": "a", "defaultMode": 0o400}),
    **{
        f"split cores on {name}": trainium_inference(hardware={"instanceType": name, "logicalNeuronCore": 1})
        for name in ("trn2u.48xlarge", "trn3.48xlarge")
    },
    "EAGLE on the plugin": inference(engine=PLUGIN, speculation={"method": "Eagle"}),
    "EAGLE3 on the native plugin": inference(engine=NATIVE, speculation={"method": "Eagle3"}),
    "flags that only look alike": arguments("--model-impl=vllm", "--max-num-batched-tokens", "512"),
    "a value with spaces": arguments("--chat-template=a b", "--response-role", "an assistant"),
    "all of inf2 by DRA": trainium_inference(
        engine={"tensorParallelSize": 24}, hardware={"instanceType": "inf2.48xlarge", "allocation": "DRA"}
    ),
    "every kind of reference": inference(
        model="s3://bucket/a b/", speculation={"draftModel": "a/b@refs/pr/1"}
    ),
    "a pair in production": inference(
        replicas={"serving": 0},
        traffic=AUTO | {"guard": {"window": "15s"}},
        rollout={"verify": True},
        disruption={"maxUnavailable": "25%"},
    ),
    "not verifying, without Auto": inference(rollout={"verify": False}, disruption={}),
    "a weekly benchmark": benchmark(pods="Dedicated", placementTimeout="1h", schedule="0  3 * * SUN"),
    "a daily one": benchmark(pods="Shared", schedule="@daily"),
    "the largest benchmark": benchmark(workloads=workloads(16), concurrency=[*range(1, 8), 1024]),
    "the largest tuning": tuning(draftModels=drafts(8), maxTrials=10),
}
