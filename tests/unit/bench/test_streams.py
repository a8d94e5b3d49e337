import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.bench.load.replies import NO_STATUS, ReplyReader, RequestError
from specinference.bench.load.sse import MAX_EVENT_BYTES, EventParser

DONE = b"data: [DONE]\n\n"


def event(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\n\n".encode()


def delta(finish=None, running=None, **fields):
    usage = None if running is None else {"completion_tokens": running}
    return event({"choices": [{"delta": fields, "finish_reason": finish}], "usage": usage})


def usage(tokens):
    return event({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": tokens}})


def read(*reads):
    """The request is sent at 0, and the reads come at 1, 2, 3 and so on."""
    reader = ReplyReader(0)
    for now, data in enumerate(reads, 1):
        reader.feed(data, now)
    return reader.finish()


@given(
    texts=st.lists(st.text(min_size=1) | st.just("a\u2028b"), min_size=1, max_size=6),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    space=st.sampled_from([b"", b" "]),
    noise=st.sampled_from(
        [b"", b": ping\n\n", b"id: 4\nretry: 10\n", b"data:\n\n", b"event: ping\ndata: x\n\n"]
    ),
    bom=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    last_blank_line=st.booleans(),
    cuts=st.lists(st.integers(0, 800), max_size=40),
)
def test_any_framing_cut_anywhere_gives_the_same_reply(
    texts, newline, space, noise, bom, last_blank_line, cuts
):
    events = [*(delta(content=text) for text in texts), delta("stop"), usage(9)]
    stream = noise.join(b"data:" + space + each.removeprefix(b"data: ") for each in events)
    stream = bom + (stream if last_blank_line else stream.rstrip()).replace(b"\n", newline)
    reply = read(*(stream[start:end] for start, end in pairwise([0, *sorted(cuts), None])))
    assert (reply.content, reply.chunks, reply.tokens) == ("".join(texts), len(texts), 9)


@given(
    st.lists(st.sampled_from([b'data: {"a"}\n\n', b"data: {", b"}\n\n", b"\r", b"\n", b"event: e\n", b":"]))
)
def test_whole_reads_and_single_bytes_give_the_same_events(reads):
    whole, single = EventParser(), EventParser()
    by_byte = [each for byte in b"".join(reads) for each in single.feed(bytes([byte]))]
    assert [each for data in reads for each in whole.feed(data)] == by_byte


KEYS = st.sampled_from(["choices", "delta", "content", "usage", "tool_calls", "function", "name", "error"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(VALUES, VALUES)
def test_any_json_is_a_reply_or_a_failure_and_never_a_crash(chunk, inner):
    try:
        reply = read(event({"choices": [{"delta": inner}], "usage": inner}), event(chunk), delta("stop"))
    except RequestError:
        return
    assert reply.finish_reason == "stop"


def test_several_data_lines_are_one_event():
    assert read(b'data: {"choices":\ndata: [{"delta": {"content": "a"}}]}\n\n', DONE).content == "a"


@pytest.mark.parametrize(("variant", "chunks"), [("baseline", 24), ("speculative", 7)])
def test_a_real_stream_is_counted_by_its_usage(variant, chunks):
    stream = (Path(__file__).parent / f"captures/vllm-0.9.1-{variant}.sse").read_bytes()
    reply = read(*(each + b"\n\n" for each in stream.split(b"\n\n")))
    assert (reply.tokens, reply.chunks, reply.decode_tokens) == (24, chunks, 23)
    assert reply.content == "1, 2, 3, 4, 5, 6, 7, 8, "


def test_only_events_with_text_are_timed():
    tokens = [delta(content="a"), delta(content="bbbb"), delta(content="cccc")]
    reply = read(delta(role="assistant", content=""), *tokens, delta("stop"), usage(9), DONE)
    assert (reply.ttft, reply.e2e, reply.itl) == (2, 4, 2 / 8)


def test_a_running_count_leaves_out_the_first_chunk_and_the_silent_last_token():
    reply = read(delta(content="a", running=3), delta(content="b", running=7), delta("stop", running=8))
    assert (reply.tokens, reply.itl) == (8, 1 / 4)


def test_a_first_chunk_of_eight_tokens_is_not_taken_for_one():
    assert read(*[delta(content=" word" * 8)] * 4, usage(32), DONE).itl == 1 / 8


def test_a_long_first_token_is_still_one_token():
    assert read(delta(content="Certainly"), *[delta(content="1")] * 9, usage(10), DONE).itl == 1


def test_a_reply_in_one_piece_has_no_inter_token_latency():
    assert read(delta("stop", content="all of it"), usage(3)).itl is None
    assert read(delta(content="a") + delta("stop", content="b"), usage(2)).itl is None


def test_reasoning_counts_once_and_the_answer_has_a_time_of_its_own():
    thinking = [delta(reasoning="a", reasoning_content="a", content=None), delta(reasoning_content="b")]
    reply = read(*thinking, delta("stop", content="c"))
    assert (reply.reasoning, reply.content, reply.ttft, reply.first_content) == ("ab", "c", 1, 3)


def test_tool_calls_are_tokens():
    pieces = [{"id": "x"}, {"function": {"name": "f"}}, {"function": {"name": None, "arguments": "{}"}}]
    reply = read(*(delta(tool_calls=[{"index": 0, **piece}]) for piece in pieces), delta("tool_calls"))
    assert (reply.tool_calls, reply.ttft, reply.chunks) == ("f{}", 2, 2)


def test_half_a_surrogate_pair_is_no_failure():
    assert read(b'data: {"choices": [{"delta": {"content": "\\ud83d"}}]}\n\n', DONE).chunks == 1


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (event({"error": {"message": "out of memory", "code": 500}}) + DONE, "out of memory"),
        (event({"error": "out of memory"}) + DONE, "out of memory"),
        (event({"object": "error", "message": "out of memory"}), "out of memory"),
        (b"event: error\ndata: out of memory\n\n" + DONE, "out of memory"),
        (delta("stop") + event({"error": "too late"}), "too late"),
        (delta("abort") + DONE, "abort"),
        (delta("error") + DONE, "finish_reason: error"),
        (b"", "ended before"),
        (b'data: {"choices": [{"del', "not a chat completion chunk"),
    ],
)
def test_a_stream_that_breaks_off_is_a_failure(ending, message):
    with pytest.raises(RequestError, match=message):
        read(delta(content="a"), ending)


@pytest.mark.parametrize(
    ("code", "status"), [(503, 503), (True, NO_STATUS), (10**40, NO_STATUS), ("overloaded", NO_STATUS)]
)
def test_only_an_http_status_is_taken_for_the_code_of_an_error(code, status):
    with pytest.raises(RequestError) as failure:
        read(event({"error": {"message": "no", "code": code}}))
    assert failure.value.code == status


@pytest.mark.parametrize("count", [True, -1, 2**32, 1.5, "3"])
def test_what_cannot_be_a_count_of_tokens_is_unknown(count):
    assert read(delta("stop", content="a"), usage(count)).tokens is None


def test_keep_alives_are_no_progress():
    reader = ReplyReader(0)
    reader.feed(delta(content="a"), 1)
    reader.feed(b": ping\n\ndata:\n\n", 2)
    assert reader.last_progress == 1


@pytest.mark.parametrize("read_size", [2**16, 2**21])
def test_the_limit_on_an_event_holds_wherever_the_reads_end(read_size):
    def stream(size):
        data = delta(content="a" * (size + 2 - len(delta(content=""))))
        return [b":\n", *(data[start : start + read_size] for start in range(0, len(data), read_size)), DONE]

    assert read(*stream(MAX_EVENT_BYTES)).chunks == 1
    with pytest.raises(RequestError, match="limit of 1 MiB"):
        read(*stream(MAX_EVENT_BYTES + 1))
