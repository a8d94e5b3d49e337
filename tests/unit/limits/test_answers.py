"""What an engine may send: 1 MiB an event, and 16 MiB of a reply or of /metrics."""

import asyncio
import itertools
import json

import pytest

from specinference.bench.load.client import CHAT_PATH, Client, open_session
from specinference.telemetry.scrape import scrape
from tests.unit.bench.samples import QUICK
from tests.unit.limits.capped import MIB, RUN_SECONDS, call
from tests.unit.telemetry.expositions import capture

DONE = b"data: [DONE]\n\n"


def event(size):
    """`size` leaves out the blank line that ends it."""
    frame = b'data: {"choices": [{"delta": {"content": "%s"}, "finish_reason": "stop"}]}'
    return frame % (b"a" * (size - len(frame % b""))) + b"\n\n"


def reply(size):
    return [event(MIB - 2)] * 15 + [event(size - 15 * MIB - len(DONE) - 2), DONE]


@pytest.fixture
def streamed(bench, engine, tmp_path):
    """The raw record of the one request of a run that got this stream."""

    def run(pieces):
        (tmp_path / "chat.txt").write_text("Hello\n")
        # A greeting and two warm-ups come first, and a run that stops at its first look sends five more.
        speculative = engine(**QUICK, fault="verbatim", verbatim=pieces, fault_every=7)
        result = bench(f"--prompts={tmp_path}/chat.txt", speculative=speculative)
        with (tmp_path / "out/requests.jsonl").open() as lines:
            records = [record for record in map(json.loads, lines) if record["variant"] == "speculative"]
        return result, records[3]

    return run


@pytest.mark.parametrize(
    ("pieces", "chunks"), [([event(MIB), DONE], 1), (reply(16 * MIB), 16)], ids=["event", "reply"]
)
def test_a_stream_at_its_limit_is_measured(streamed, pieces, chunks):
    _, record = streamed(pieces)
    assert (record["error"], record["chunks"]) == (None, chunks)


@pytest.mark.parametrize(
    ("pieces", "named"),
    [
        ([event(MIB + 1), DONE], "an event is larger than the limit of 1 MiB"),
        (itertools.repeat(b"data: " * 1000), "an event is larger than the limit of 1 MiB"),
        (reply(16 * MIB + 1), "the reply is larger than the limit of 16 MiB"),
        (itertools.repeat(event(1000)), "the reply is larger than the limit of 16 MiB"),
    ],
    ids=["event", "endless-event", "reply", "endless-reply"],
)
def test_a_stream_past_its_limit_makes_the_run_invalid(streamed, pieces, named):
    result, record = streamed(pieces)
    assert (result["verdict"], record["error"]["message"]) == ("Invalid", named)
    assert named in result["reason"]


def ask_for_a_whole_reply(url):
    async def ask():
        async with open_session() as session:
            return await Client(session, url).ask(CHAT_PATH, {"model": "m", "messages": []}, seconds=1800)

    print(len(asyncio.run(ask())["text"]))


def test_a_reply_that_is_not_streamed_has_the_same_limit(engine):
    def ask(pieces):
        return call(ask_for_a_whole_reply, engine(fault="verbatim", verbatim=pieces).url)

    length = 16 * MIB - len('{"text": ""}')
    largest = json.dumps({"text": "a" * length}).encode()
    assert ask([largest]).out == f"{length}\n"
    for pieces in ([largest, b" "], itertools.repeat(b" " * MIB)):
        assert "the reply is larger than the limit of 16 MiB" in ask(pieces).err


def count_steps(url):
    async def read():
        async with open_session() as session:
            return await scrape(session, url, timeout=1800)

    print(round(asyncio.run(read()).activity.decode_steps))


def test_metrics_may_be_16_mib_and_not_a_byte_more(engine):
    server, one_engine = engine(), capture("speculative")
    engines = 16 * MIB // len(one_engine)
    largest = (one_engine * engines).ljust(16 * MIB, "#")

    server.exposition = lambda: largest
    assert call(count_steps, server.url, cpu_seconds=RUN_SECONDS).out == f"{94 * engines}\n"
    server.exposition = lambda: largest + "#"
    assert "/metrics is larger than the limit of 16 MiB" in call(count_steps, server.url).err


def test_metrics_of_millions_of_short_lines_fit_in_memory(engine):
    server, one_engine = engine(), capture("speculative")
    server.exposition = lambda: one_engine + "##\n" * ((16 * MIB - len(one_engine)) // 3)

    assert int(call(count_steps, server.url).out) > 0
