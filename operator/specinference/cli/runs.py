"""`report` and `wait` find a benchmark or a tuning by its name here, follow it, and read its result."""

import asyncio
import sys
from http import HTTPStatus

from pydantic import ValidationError

from specinference.api.base import Manifest
from specinference.api.errors import InputError
from specinference.api.inference_status import PREFLIGHT_PASSED
from specinference.api.kinds import Kind
from specinference.api.names import RESULT_KEY
from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference, SpeculativeTuning
from specinference.api.results import BenchmarkResult
from specinference.api.status import READY, STALLED
from specinference.cluster.client import ApiError, Client
from specinference.controller.common.verdicts import is_rerun_unseen, records_in, result_labels, result_name

_KINDS = {"specbench": Kind.BENCHMARK, "spectune": Kind.TUNING}
_POLL_SECONDS = 1


async def find_run(client: Client, namespace: str, argument: str) -> Manifest:
    """Returns the resource that NAME or KIND/NAME stands for, or raises InputError."""
    prefix, _, name = argument.rpartition("/")
    kind_name = prefix.lower().partition(".")[0]  # `kubectl create -o name` adds the group
    candidates = [kind for short, kind in _KINDS.items() if kind_name in ("", short, kind.kind.lower())]
    found = [
        resource for kind in candidates if name and (resource := await client.get(kind, namespace, name))
    ]
    if not found:
        raise InputError(
            f"the namespace {namespace} has no SpeculativeBenchmark or SpeculativeTuning {argument}: "
            "`kubectl get specbench,spectune` lists them"
        )
    if len(found) > 1:
        raise InputError(
            f"a benchmark and a tuning are both named {name}: say specbench/{name} or spectune/{name}"
        )
    return found[0]


async def follow(client: Client, run: Manifest, seconds: float | None) -> Manifest:
    """Returns the resource once it is complete, and says each change on the way.

    It raises InputError if the run fails, is deleted, or takes longer than that.
    """
    kind, name, namespace = Kind.of(run), run["metadata"]["name"], run["metadata"]["namespace"]
    said = "the API server has not answered"
    try:
        async with asyncio.timeout(seconds):
            while True:
                try:
                    if (live := await client.get(kind, namespace, name)) is None:
                        raise InputError(f"the {kind} {name} was deleted before it ended")
                    state = await _waits_for(client, live)
                    if state is None:
                        return live
                except ApiError as error:
                    # A run can take hours, and an API server restarts in less.
                    if error.status and error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                        raise
                    state = str(error)
                if state != said:
                    print(said := state, file=sys.stderr, flush=True)
                await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        raise InputError(f"the {kind} {name} has not ended within --timeout, and goes on: {said}") from None


async def _waits_for(client: Client, run: Manifest) -> str | None:
    """Returns what the run is doing, or None if it is complete."""
    is_tuning = Kind.of(run) is Kind.TUNING
    status = SpeculativeTuning.status_of(run) if is_tuning else SpeculativeBenchmark.status_of(run)
    state = status.condition(READY)
    if state is None or status.observed_generation != run["metadata"]["generation"]:
        return "the operator has not seen this spec yet"
    if not is_tuning and is_rerun_unseen(run):
        return "the operator has not seen the request for a rerun yet"
    if status.holds(STALLED):
        raise InputError(
            f"the {run['kind']} {run['metadata']['name']} has failed ({state.reason}): {state.message}"
        )
    if not status.holds(READY):
        return f"{state.reason}: {status.progress or state.message}"
    return None if is_tuning else await _edit_to_come(client, run)


async def _edit_to_come(client: Client, benchmark: Manifest) -> str | None:
    """Says that the pair has an edit which the verdict is not yet about, as just after `kubectl apply`."""
    name = benchmark["spec"].get("inferenceRef", {}).get("name")
    if not (name and (live := await client.get(Kind.INFERENCE, benchmark["metadata"]["namespace"], name))):
        return None
    pair, own = SpeculativeInference.status_of(live), SpeculativeBenchmark.status_of(benchmark)
    is_seen = pair.observed_generation == live["metadata"]["generation"]
    if is_seen and (pair.shared_hash, pair.speculation_hash) == (own.shared_hash, own.speculation_hash):
        state = pair.condition(PREFLIGHT_PASSED)
        if state is None or state.status == "True" or pair.paused:
            return None
        if pair.holds(STALLED):
            raise InputError(
                f"the last edit of {name} was refused, so the verdict is from before it: {state.message}"
            )
    return f"waiting for the operator to take up the last edit of {name}"


async def latest_result(client: Client, benchmark: Manifest) -> BenchmarkResult:
    name, namespace = benchmark["metadata"]["name"], benchmark["metadata"]["namespace"]
    selector = ",".join(f"{label}={value}" for label, value in result_labels(name).items())
    stored = {
        found["metadata"]["name"]: found async for found in client.list(Kind.CONFIG_MAP, namespace, selector)
    }
    records = records_in(list(stored.values()))
    if not records:
        raise InputError(f"the benchmark {name} has no result yet: `specinference status {name}` says why")
    latest = result_name(records[-1])
    if latest != benchmark["status"].get("result"):
        print("note: this is the last stored result, and another run is due", file=sys.stderr)
    try:
        return BenchmarkResult.model_validate_json(stored[latest]["data"][RESULT_KEY])
    except (KeyError, ValidationError):
        raise InputError(
            f"the ConfigMap {latest} is damaged, or of a newer release than this command"
        ) from None
