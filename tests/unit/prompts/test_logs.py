"""A log is read as the requests that it records."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specinference.api.errors import InputError
from tests.unit.prompts import logs
from tests.unit.prompts.formats import LAYOUTS, jsonl, user
from tests.unit.prompts.logs import APIS, ENVELOPES, FIELDS, MESSAGES, SENT, span, text, traces
from tests.unit.prompts.test_saved_files import SAVED

CHAT = APIS["chat"]
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": logs.QUESTION}]},
    {
        "role": "assistant",
        "parts": [
            {"type": "text", "content": "One moment."},
            {"type": "tool_call", "id": "c1", "name": "look_up", "arguments": {"table": 4}},
        ],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "free"}]},
]
PARAMETERS = {
    "gen_ai.request.max_tokens": 70,
    "gen_ai.request.top_p": 0.8,
    "gen_ai.request.stop_sequences": ["END"],
    "gen_ai.request.tool_choice": "required",
}
CONTENT = {
    "gen_ai.system_instructions": [{"type": "text", "content": logs.RULES}],
    "gen_ai.input.messages": PARTS,
    "gen_ai.tool.definitions": [{"type": "function", **logs.FUNCTION}],
}
NUMBERED = {
    **{
        f"gen_ai.prompt.{n}.{k}": v for n, m in enumerate(MESSAGES) for k, v in m.items() if k != "tool_calls"
    },
    **{f"gen_ai.prompt.2.tool_calls.0.{k}": v for k, v in {"id": "c1", **logs.CALL["function"]}.items()},
    **{
        f"llm.request.functions.0.{k}": v
        for k, v in (logs.FUNCTION | {"parameters": text(logs.SCHEMA)}).items()
    },
}
TRACES = {
    "structured": traces(span(PARAMETERS | CONTENT)),
    "JSON in strings": traces(span(PARAMETERS | {name: text(value) for name, value in CONTENT.items()})),
    "in an event": traces(span(PARAMETERS, events=[span(CONTENT)])),
    "numbered attributes": traces(span(PARAMETERS | NUMBERED)),
    "console exporter": {"context": {"span_id": "0x1"}, "kind": "CLIENT", "attributes": PARAMETERS | CONTENT},
}
RECORDS = [*(wrap(request) for wrap in ENVELOPES.values() for request in APIS.values()), *TRACES.values()]


def as_table(records):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(records[0]))
    writer.writeheader()
    writer.writerows({k: v if isinstance(v, str) else text(v) for k, v in each.items()} for each in records)
    return out.getvalue()


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("envelope", ENVELOPES)
def test_every_api_in_every_envelope_gives_the_same_request(files, envelope, api):
    content = jsonl(ENVELOPES[envelope](APIS[api]))
    _, reader = files.read(content)
    assert (reader.format, reader.notes) == (envelope.split(",")[0], [])
    assert files.requests(content) == [SENT]


@pytest.mark.parametrize("api", APIS)
def test_a_request_needs_no_envelope(files, api):
    assert files.requests(jsonl(APIS[api])) == [SENT]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_log_may_have_any_layout(files, layout):
    assert files.requests(LAYOUTS[layout](RECORDS)) == [SENT] * len(RECORDS)


@pytest.mark.parametrize("how", SAVED)
def test_a_log_may_have_any_encoding_and_line_ending(files, how):
    assert files.requests(SAVED[how](jsonl(*RECORDS))) == [SENT] * len(RECORDS)


@pytest.mark.parametrize("envelope", [name for name in ENVELOPES if name != "aiperf"])
def test_a_log_may_be_a_table(files, envelope):
    assert files.requests(as_table([ENVELOPES[envelope](CHAT)] * 2)) == [SENT] * 2


def test_the_pages_of_an_api_may_be_joined(files):
    page = {"data": [logs.langfuse(CHAT)], "meta": {"page": 1}}
    assert files.requests(jsonl(page, page)) == [SENT] * 2


def test_a_batch_of_spans_is_not_held_to_the_limit_on_a_record(files):
    spans = [span({"gen_ai.prompt": f"{number} {'x' * 2**20}"}) for number in range(6)]
    assert [each[0] for each in files.texts(jsonl(traces(*spans)))] == list("012345")


@given(st.data())
def test_a_batch_of_spans_that_was_cut_short_is_refused(files, data):
    content = json.dumps(traces(span({"gen_ai.prompt": "Q"})))
    assert files.refusal(content[: data.draw(st.integers(1, len(content) - 1))]).startswith("line 1")


def test_langfuse_parameters_may_be_text_and_its_tools_may_stand_among_the_turns(files):
    turns = [*MESSAGES, {"role": "tool", "content": FIELDS["tools"][0]}]
    parameters = {"max_tokens": "inf", "top_p": "0.8", "stop": '["END"]', "tool_choice": "required"}
    record = logs.langfuse(text(text(turns)), modelParameters=parameters)
    assert files.requests(jsonl(record)) == [(MESSAGES, None, FIELDS)]


@pytest.mark.parametrize(
    "body",
    [
        {"model": "m", "prompt": "  def f():\n\t", "max_tokens": 9, "top_p": 0.5},
        {"model": "m", "prompt": ["  def f():\n\t"], "max_tokens": 9, "top_p": 0.5},
        {"prompt": "  def f():\n\t", "max_gen_len": 9, "top_p": 0.5},
        {"inputs": "  def f():\n\t", "parameters": {"max_new_tokens": 9, "top_p": 0.5}},
        {"inputText": "  def f():\n\t", "textGenerationConfig": {"maxTokenCount": 9, "topP": 0.5}},
    ],
)
def test_a_completions_request_keeps_its_text_exactly(files, body):
    records = [logs.bedrock(body), logs.litellm(body), {"url": "/v1/completions", "body": body}]
    assert files.requests(jsonl(*records)) == [([user("  def f():\n\t")], 9, {"top_p": 0.5})] * 3


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (logs.langfuse(CHAT, type="SPAN"), "no call to a model"),
        (logs.langfuse(CHAT, level="ERROR"), "a call that failed"),
        (logs.langfuse("secret", model="text-embedding-3"), "a request that generates no text"),
        (logs.litellm(CHAT, status="failure"), "a call that failed"),
        (logs.litellm({"input": "secret"}, call_type="aembedding"), "a request that generates no text"),
        (logs.litellm({}), "no user text"),
        (
            logs.litellm({"prompt": "secret... (litellm_truncated 9 chars)"}),
            "a prompt that LiteLLM cut short",
        ),
        (logs.litellm({"messages": [user("redacted-by-litellm")]}), "a prompt that LiteLLM redacted"),
        (logs.litellm({"messages": [{"role": "secret"}]}), "a request that cannot be read (a turn's role"),
        (
            logs.litellm({"prompt": "Q", "max_tokens": "secret"}),
            "a request that cannot be read ('max_tokens'",
        ),
        (logs.bedrock(CHAT, errorCode="secret"), "a call that failed"),
        (logs.bedrock({"inputText": "x"}, modelId="titan-embed"), "a request that generates no text"),
        (logs.bedrock(None, input={"inputBodyS3Path": "s3://secret"}), "a body that Bedrock stored apart"),
        (logs.bedrock({"messages": [user([{"document": {}}])]}), "a part that a chat request cannot hold"),
        (logs.sagemaker("/w==", "BASE64"), "a body that is not text"),
        (traces(span({"http.route": "secret"})), "no call to a model"),
        (traces(span(CONTENT | {"gen_ai.operation.name": "invoke_agent"})), "no call to a model"),
        (traces(span({"gen_ai.operation.name": "embeddings"})), "a request that generates no text"),
        (traces(span(CONTENT, status={"code": 2})), "a call that failed"),
    ],
)
def test_a_record_that_cannot_be_sent_again_is_skipped_with_a_note(files, record, cause):
    prompts, reader = files.read(jsonl(logs.litellm(CHAT), record))
    (note,) = reader.notes
    assert len(prompts) == 1
    assert note.startswith(f"skipped 1 record with {cause}")
    assert "secret" not in note


def places(value):
    """Lists every object or list inside a value, each with one of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    return [place for key in keys for place in [(value, key), *places(value[key])]]


ODD = [
    None,
    True,
    0,
    -1,
    1e300,
    "",
    "secret",
    "[1]",
    '{"a": "\\ud83d"}',
    [],
    {},
    [[]],
    [None],
    {"secret": 1},
    [{}],
]


@settings(max_examples=400)
@given(st.sampled_from([*RECORDS, *APIS.values()]), st.data(), st.booleans())
def test_a_damaged_log_is_refused_or_skipped_or_sent_and_never_quoted(files, record, data, multi_turn):
    record = json.loads(json.dumps(record))
    holder, key = data.draw(st.sampled_from(places(record)))
    holder[key] = data.draw(st.sampled_from(ODD))
    try:
        sent, said = files.requests(jsonl(record), None, multi_turn), files.notes(jsonl(record))
    except InputError as error:
        sent, said = [], str(error)
    assert "secret" not in str(said)
    assert json.dumps(sent, allow_nan=False, ensure_ascii=False).encode()
