import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.api.errors import InputError
from specinference.bench.load.client import Client, api_key, open_session, server_url
from specinference.bench.load.context import fit_to_context
from specinference.bench.load.failures import describe
from specinference.bench.load.replies import RequestError
from specinference.bench.load.servers import meet
from tests.harness.scripted_engine import TEMPLATE_TOKENS, reply_to
from tests.unit.bench.samples import QUICK, workload

BODY = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
async def connect(engine):
    async with open_session() as session:
        yield lambda stall_seconds=60, **settings: Client(
            session, engine(**QUICK | settings).url, stall_seconds
        )


async def test_a_reply_has_its_text_and_the_servers_count(connect):
    client = connect(tokens_per_chunk=8)
    reply = await client.stream(BODY | (await meet(client)).fields)
    assert reply.content == "".join(reply_to(BODY["messages"], 17))
    assert (reply.tokens, reply.chunks, reply.decode_tokens) == (17, 3, 16)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("status", "The engine failed"),
        ("event", "The engine failed"),
        ("truncate", "ended before the reply did"),
        ("disconnect", "connection closed"),
        ("abort", "gave up"),
        ("html", "not a stream"),
        ("empty", "sent no text"),
    ],
)
async def test_a_fault_is_a_failed_reply_without_times(connect, fault, message):
    reply = await connect(fault=fault).stream(BODY | {"stream_options": {"include_usage": True}})
    assert message in str(reply.error)
    assert (reply.ttft, reply.itl, reply.e2e) == (None, None, None)


async def test_a_reply_that_sends_only_keep_alives_fails(connect):
    assert "no progress" in str((await connect(0.2, fault="hang").stream(BODY)).error)


async def test_more_than_a_hundred_requests_run_at_once(engine):
    server = engine(fault="hang")
    async with open_session() as session, asyncio.timeout(60):
        streams = [asyncio.create_task(Client(session, server.url).stream(BODY)) for _ in range(130)]
        while server.running < 130:  # noqa: ASYNC110 (the server is in another thread)
            await asyncio.sleep(0.02)
        assert all(stream.cancel() for stream in streams)


@pytest.mark.parametrize(
    ("settings", "features"),
    [
        ({}, (True, False, True)),
        ({"cache_salt": True, "usage": "final"}, (True, True, True)),
        ({"usage": "refused"}, (False, False, True)),
        ({"usage": "ignored", "tokenize": False}, (False, False, False)),
    ],
)
async def test_meeting_a_server_finds_what_it_takes(connect, settings, features):
    server = await meet(connect(**settings))
    assert (server.reports_usage, server.takes_cache_salt, server.tokenizes) == features
    assert (server.model, server.max_model_len) == ("m", 4096)


async def test_a_model_whose_name_no_result_could_hold_is_not_chosen(connect):
    with pytest.raises(RequestError, match="lists no model"):
        await meet(connect(model="half \ud83d"))


async def test_prompt_reply_and_window_stay_within_the_context(connect):
    sizes = [10, 53, 54, 77, 78]
    prompts = workload(texts=["a " * (size - TEMPLATE_TOKENS) for size in sizes]).sample.prompts
    fitted = await fit_to_context(await meet(connect(max_model_len=100)), prompts, max_tokens=40, window=7)
    assert [request.body["max_tokens"] for request in fitted.requests] == [40, 40, 39, 16]
    assert (fitted.clamped, fitted.dropped) == (2, 1)


async def test_all_that_reaches_the_chat_template_is_counted(engine):
    server, [prompt] = engine(max_model_len=100), workload(count=1).sample.prompts
    arguments = {"documents": [{"title": "A", "text": "B"}], "reasoning_effort": "low"}
    body = arguments | {"add_special_tokens": True, "chat_template_kwargs": {"a": 1}, "top_p": 0.9}
    async with open_session() as session:
        await fit_to_context(await meet(Client(session, server.url)), [prompt], extra_body=body)
    assert server.tokenized[-1] == {
        "model": "m",
        "messages": prompt.messages,
        "add_special_tokens": True,
        "chat_template_kwargs": arguments | {"enable_thinking": True, "a": 1},
    }


async def test_without_a_tokenizer_the_size_of_a_prompt_is_estimated(connect):
    prompts = workload(texts=["word " * 10, "word " * 200]).sample.prompts
    fitted = await fit_to_context(await meet(connect(max_model_len=100, tokenize=False)), prompts)
    assert (fitted.clamped, fitted.dropped) == (1, 1)


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions", " "])
@pytest.mark.parametrize("scheme", ["", "http://"])
def test_a_url_reads_as_people_paste_it(scheme, ending):
    assert server_url(f"{scheme}localhost:8000/qwen{ending}") == "http://localhost:8000/qwen"


@pytest.mark.parametrize(
    "url", ["", "ftp://a", "http://a:port", "http://[", "http://me:hunter2@a", "a?hunter2"]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="URL") as refusal:
        server_url(url)
    assert "hunter2" not in str(refusal.value)


def test_a_key_loses_its_trailing_newline(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key\n")
    assert api_key() == "key"


def said(message, private="", key=None):
    return describe(RequestError(message, 500, from_server=True), private, key)


def test_a_servers_own_words_are_kept():
    message = "CUDA out of memory. The model's field 'top_k' is unknown."
    assert said(message, "Write a poem") == f"HTTP 500: {message}"
    assert said("bad key sk-1\x1b[0m", key="sk-1") == "HTTP 500: bad key [key] [0m"


@given(
    words=st.lists(st.text("qxzjé秘密7", min_size=2, max_size=9), min_size=2, max_size=6),
    separator=st.sampled_from([" ", "\n", ", "]),
    quote=st.sampled_from([str, repr, ascii, json.dumps, str.upper]),
)
def test_an_echo_of_the_prompt_is_cut_however_it_is_quoted(words, separator, quote):
    prompt = separator.join(words)
    shown = said(f"failed on {quote(prompt)}", prompt).removesuffix("[the rest is in the raw records]")
    assert shown.rstrip(" '\"") == "HTTP 500: failed on"


def test_a_dump_of_someone_elses_request_is_cut_too():
    assert "salary" not in said("batch failed: [Request(prompt='my salary is')]", "Write a poem")
