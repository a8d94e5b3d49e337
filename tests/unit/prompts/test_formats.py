import json

import pytest

from tests.unit.prompts.formats import LAYOUTS, SHAPES, jsonl, user

TEXTS = ["Say “hi”, twice", "Two\nlines", "<script>alert(1)</script>"]
SYSTEM = {"role": "system", "content": "Be brief"}
ANSWER = {"role": "assistant", "content": "A"}
TOOLS = [{"type": "function", "function": {"name": "weather"}}]
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
OUTCOME = {"role": "tool", "content": "sunny", "tool_call_id": "1"}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_recognised_in_every_layout(files, shape, layout):
    prompts, reader = files.read(LAYOUTS[layout]([SHAPES[shape](text) for text in TEXTS]))
    assert [prompt.messages for prompt in prompts] == [[user(text)] for text in TEXTS]
    assert [prompt.position for prompt in prompts] == [1, 2, 3]
    assert (reader.format, reader.total, reader.notes) == (shape, 3, [])


@pytest.mark.parametrize("layout", ["lines", "array", "indented array", "wrapped"])
def test_strings_are_prompts(files, layout):
    assert files.texts(LAYOUTS[layout](TEXTS)) == TEXTS


def sharegpt(*turns, **more):
    return {"conversations": [{"from": role, "value": text} for role, text in turns], **more}


@pytest.mark.parametrize(
    ("record", "messages"),
    [
        (sharegpt(("gpt", "A"), ("human", "Q"), ("gpt", "A"), ("human", "R")), [user("Q")]),
        (sharegpt(("system", "Be brief"), ("user", "Q")), [SYSTEM, user("Q")]),
        (
            sharegpt(("human", "Q"), ("function_call", "{}"), system="Be brief", tools="[]"),
            [SYSTEM, user("Q")],
        ),
        (
            {"messages": [SYSTEM, user("Q"), ANSWER, user("R"), ANSWER]},
            [SYSTEM, user("Q"), ANSWER, user("R")],
        ),
        ({"messages": [user("Q"), CALL, OUTCOME, ANSWER]}, [user("Q"), CALL, OUTCOME]),
        ({"Messages": [{"Role": "USER", "Content": "Q", "weight": 1}]}, [user("Q")]),
        ({"messages": [user([{"type": "text", "text": "Q"}])]}, [user([{"type": "text", "text": "Q"}])]),
        ([SYSTEM, user("Q")], [SYSTEM, user("Q")]),
        ({"prompt": [user("Q")], "chosen": [ANSWER]}, [user("Q")]),
        ({"instruction": "Translate", "input": "Bonjour", "output": "A"}, [user("Translate\n\nBonjour")]),
        (
            {"instruction": "R", "system": "Be brief", "history": [["Q", "A"]]},
            [SYSTEM, user("Q"), ANSWER, user("R")],
        ),
        ({"url": "/v1/completions", "body": {"prompt": ["Q"]}}, [user("Q")]),
        ({"url": "/v1/responses", "body": {"input": "Q", "instructions": "Be brief"}}, [SYSTEM, user("Q")]),
        (
            {"url": "/v1/responses", "body": {"input": [user([{"type": "input_text", "text": "Q"}])]}},
            [user([{"type": "text", "text": "Q"}])],
        ),
        ({"data": ["not", "these"], "prompt": "Q"}, [user("Q")]),
    ],
)
def test_a_record_becomes_the_request_that_it_stands_for(files, record, messages):
    prompts, _ = files.read(jsonl(record, record))
    assert [prompt.messages for prompt in prompts] == [messages, messages]


def test_a_batch_request_keeps_its_fields_but_not_those_of_the_experiment(files):
    body = {"model": "m", "stream": False, "n": 4, "ignore_eos": True, "temperature": 1, "top_p": 0.5}
    body |= {"messages": [user("Q")], "max_completion_tokens": 99, "tools": TOOLS}
    (prompt,), _ = files.read(jsonl({"body": body}))
    assert (prompt.max_tokens, prompt.extra_body) == (99, {"tools": TOOLS, "top_p": 0.5})


def test_other_records_send_only_known_request_fields(files):
    (prompt,), _ = files.read(jsonl({"messages": [user("Q")], "tools": TOOLS, "rating": 5, "max_tokens": 7}))
    assert (prompt.max_tokens, prompt.extra_body) == (7, {"tools": TOOLS})


def test_records_with_nothing_to_time_are_skipped_and_reported(files):
    embedding = {"url": "/v1/embeddings", "body": {"input": "x"}}
    prompts, reader = files.read(
        jsonl({"messages": [SYSTEM, ANSWER]}, {"prompt": "Q"}, embedding, sharegpt())
    )
    assert [(prompt.position, prompt.text) for prompt in prompts] == [(1, "Q")]
    assert reader.notes == [
        "skipped 2 records with no user text, the first on line 1",
        "skipped 1 record with a request that generates no text, such as an embedding, on line 3",
    ]


def test_half_an_emoji_and_nan_are_not_sent_to_a_server(files):
    (prompt,), _ = files.read(r'{"prompt": "\ud83d\ude00 cut \ud83d", "max_tokens": NaN, "stop": NaN}')
    assert (prompt.text, prompt.max_tokens, prompt.extra_body) == ("😀 cut \ufffd", None, {})


def test_a_column_can_be_chosen_in_a_table_and_in_json(files):
    assert files.texts("prompt,User Message\nno,yes\n", column="user message") == ["yes"]
    assert files.texts(json.dumps([{"prompt": "no", "ask": "yes"}]), column="ask") == ["yes"]


def test_a_table_can_hold_a_system_prompt_an_input_and_a_limit(files):
    (prompt,), _ = files.read("System,Instruction,Input,Max Tokens\nBe brief,Translate,Bonjour,50\n")
    assert (prompt.messages, prompt.max_tokens) == ([SYSTEM, user("Translate\n\nBonjour")], 50)


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, world", "Goodbye, moon", "Thanks, sun"],
        ["Read, question, act", "Why is the sky blue?", "Who wrote it?"],
        ["Summarise the following long passage, text", "Be kind, always"],
        ["[INST] Explain tides [/INST]", "[1] Name a colour"],
        ["{name} is a placeholder. Fill it in", "What next?"],
        ['"To be or not to be"', "Who said that?"],
        ['"An open quote', "stays on its line"],
        ["Define this word", "Question", "Give an example"],
        ["# Not a comment", "One\u2028prompt"],
        ["1,000 cats or 2 dogs?", "3,000 bees or 1 bear?"],
        ["Fix this JSON", '{"a": 1,}', "Name a colour"],
    ],
)
def test_plain_text_is_not_taken_for_a_table_or_for_json(files, lines):
    prompts, reader = files.read("\n".join(lines))
    assert ([prompt.text for prompt in prompts], reader.format) == (lines, "text")
