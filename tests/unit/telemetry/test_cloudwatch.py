import asyncio
import math
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from hypothesis import given
from hypothesis import strategies as st

from specinference.api import metrics
from specinference.telemetry.cloudwatch import CloudWatchError, Figures, Publisher
from tests.harness.sidecars import CloudWatch

DIMENSIONS = {"Namespace": "models", "Inference": "qwen3", "Variant": "baseline", "Workload": "chat"}


@pytest.fixture
def cloud_watch(monkeypatch):
    with CloudWatch() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


def test_known_figures_arrive_with_their_dimensions_and_unknown_ones_do_not(cloud_watch):
    figures = Figures(DIMENSIONS, ttft_seconds=0.25, tokens_per_step=math.nan)
    assert Publisher(metrics.CloudWatch()).publish([figures]) == 1
    assert cloud_watch.received() == [("TTFT", DIMENSIONS)]
    assert cloud_watch.maximum("TTFT", DIMENSIONS) == 0.25


def test_more_figures_than_one_call_takes_all_arrive(cloud_watch):
    figures = [Figures({"Concurrency": str(number)}, ttft_seconds=1) for number in range(151)]
    Publisher(metrics.CloudWatch()).publish(figures)
    assert len(cloud_watch.received()) == 151


def test_figures_older_than_cloudwatch_takes_do_not_hold_back_the_others(cloud_watch):
    now = datetime.now(UTC)
    figures = [Figures({"Age": str(days)}, 1, time=now - timedelta(days=days)) for days in (14, 7)]
    Publisher(metrics.CloudWatch()).publish(figures)
    assert cloud_watch.received() == [("TTFT", {"Age": "7"})]


@given(st.floats(), st.text())
def test_nothing_that_would_fail_a_call_is_sent(value, workload):
    for datum in Figures({"Workload": workload}, value, 1.0).metric_data():
        name = datum["Dimensions"][0]["Value"]
        assert 0 <= datum["Value"] < 2**360
        assert name.isascii()
        assert name.isprintable()
        assert name.strip()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (400, '{"__type": "Throttling", "message": "Rate exceeded"}', "Throttling"),
        (403, '{"__type": "AccessDenied", "message": "No"}', "AccessDenied"),
        (403, '{"__type": "InvalidSignatureException", "message": "token:secret"}', "InvalidSignature"),
        (403, "<html>Blocked by the proxy", "did not take"),
    ],
)
async def test_a_refusal_names_its_cause_and_the_permission(monkeypatch, status, body, cause):
    async def refuse(_):
        return web.Response(status=status, text=body)

    app = web.Application()
    app.router.add_post("/{path:.*}", refuse)
    async with Server(app) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", str(server.make_url("")))
        with pytest.raises(CloudWatchError, match=f"{cause}.*PutMetricData") as caught:
            await asyncio.to_thread(Publisher(metrics.CloudWatch()).publish, [Figures(DIMENSIONS, 1)])
    assert "secret" not in str(caught.value)
