import pytest

from specinference.api.inference_status import Phase
from specinference.controller.common.phases import progress_of
from specinference.controller.common.variants import VariantState

ROLLED_OUT = {"metadata": {"generation": 1}, "status": {"observedGeneration": 1}}


def restarted(*, restarts, unready_since, started=False):
    last_run = {"exitCode": 137, "reason": "OOMKilled", "startedAt": "2026-01-02T00:00:00Z"}
    engine = {"name": "vllm", "state": {"running": {}}, "lastState": {"terminated": last_run}}
    status = {
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": unready_since}],
        "containerStatuses": [engine | {"restartCount": restarts, "started": started}],
    }
    return {"metadata": {"name": "pod"}, "spec": {"nodeName": "node"}, "status": status}


@pytest.mark.parametrize(
    ("pod", "phase"),
    [
        (restarted(restarts=1, unready_since="2026-01-01T00:00:00Z"), Phase.LOADING),
        (restarted(restarts=2, unready_since="2026-01-01T00:00:00Z"), Phase.FAILED),
        (restarted(restarts=5, unready_since="2026-01-20T00:00:00Z"), Phase.LOADING),
        (restarted(restarts=5, unready_since="2026-01-01T00:00:00Z", started=True), Phase.LOADING),
    ],
    ids=["a first retry", "never ready", "after weeks of serving", "up again"],
)
async def test_only_an_engine_that_keeps_failing_is_failed_while_it_starts(pod, phase):
    assert (await progress_of(VariantState(ROLLED_OUT, [pod]), 1, context=None)).phase is phase
