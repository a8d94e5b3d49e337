"""The operator stores a result of at most 512 KiB."""

import asyncio
import json
import os

from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from specinference.api.jobs import JobError
from specinference.api.names import ROLE_LABEL
from specinference.api.results import BenchmarkResult
from specinference.cluster.client import Client
from specinference.controller.common.context import Context, Memory, Settings
from specinference.controller.common.jobs import follow
from specinference.controller.common.watches import new_cache
from specinference.controller.runtime.cache import Key
from tests.harness.specs import benchmark, benchmark_result
from tests.unit.limits.capped import KIB, call

NOW = "2026-01-01T00:00:00Z"
METADATA = {"name": "run", "namespace": "team", "resourceVersion": "1", "creationTimestamp": NOW}
LABELS = {ROLE_LABEL: "benchmark", "batch.kubernetes.io/job-name": "run"}
JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": METADATA | {"uid": "job", "labels": LABELS},
    "status": {"conditions": [{"type": "Complete", "status": "True", "lastTransitionTime": NOW}]},
}
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": METADATA | {"uid": "pod", "labels": LABELS, "ownerReferences": [{"uid": "job"}]},
    "spec": {},
}


def result_of(size):
    def padded(length):
        return BenchmarkResult.model_validate(benchmark_result() | {"warnings": ["w" * length]})

    return padded(size - len(padded(0).model_dump_json())).model_dump(mode="json")


async def follow_to_its_end(result, kubeconfig):
    async def log(_):
        return web.Response(text=json.dumps({"result": result}) + "\n")

    app, cache = web.Application(), new_cache()
    app.router.add_get("/api/v1/namespaces/team/pods/run/log", log)
    cache.put(POD)
    async with Server(app) as api:
        config = {
            "current-context": "only",
            "clusters": [{"name": "only", "cluster": {"server": str(api.make_url(""))}}],
            "users": [{"name": "only", "user": {"token": "any"}}],
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        }
        kubeconfig.write_text(json.dumps(config))
        os.environ["KUBECONFIG"] = str(kubeconfig)
        async with Client.connect() as client:
            view = cache.view(Key.of(JOB), lambda _: None)
            context = Context(benchmark(), Settings("ours"), client, view, None, Memory(), None)
            return await follow(JOB, BenchmarkResult, context)


def print_ending(size, kubeconfig):
    ending = asyncio.run(follow_to_its_end(result_of(size), kubeconfig))
    print(f"{ending.reason}: {ending.message}" if isinstance(ending, JobError) else ending.result.verdict)


def test_a_result_may_be_512_kib_and_not_a_byte_more(tmp_path):
    assert call(print_ending, 512 * KIB, tmp_path / "kubeconfig") == (0, "Faster\n", "")
    refused = call(print_ending, 512 * KIB + 1, tmp_path / "kubeconfig").out
    assert refused.startswith("ResultTooLarge: The result has 524,289 bytes, and the limit is 512 KiB")
