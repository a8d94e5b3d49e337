"""Whole conversations, for a workload that sends them turn by turn."""

import pytest

from specinference.api.workloads import PromptSubset
from specinference.bench.prompts import Prompt, load_prompts
from tests.unit.prompts.formats import jsonl, user

SYSTEM = {"role": "system", "content": "Be brief"}
ANSWER = {"role": "assistant", "content": "A"}
OUTCOME = {"role": "tool", "content": "sunny", "tool_call_id": "1"}


def sharegpt(*turns, **more):
    return {"conversations": [{"from": role, "value": text} for role, text in turns], **more}


@pytest.mark.parametrize(
    ("messages", "lengths"),
    [
        ([user("Q")], [1]),
        ([SYSTEM, user("Q"), ANSWER, user("R"), ANSWER, OUTCOME], [2, 4, 6]),
        ([SYSTEM, ANSWER, user("Q")], [3]),
        ([user("Q"), user("R"), ANSWER, ANSWER, user("S")], [2, 5]),
    ],
)
def test_a_conversation_has_a_request_before_each_answer_and_one_at_its_end(messages, lengths):
    assert Prompt(1, messages).turns() == [messages[:length] for length in lengths]


def test_sharegpt_is_read_up_to_its_last_request(files):
    record = sharegpt(("gpt", "Hi"), ("human", "Q"), ("gpt", "A"), ("human", "R"), ("gpt", "B"))
    (prompt,) = load_prompts(files.save(jsonl(record)), limit=None, seed=0, multi_turn=True).prompts
    assert prompt.messages == [user("Q"), ANSWER, user("R")]


def test_the_function_calls_of_sharegpt_become_tool_calls(files):
    turns = [("human", "Q"), ("function_call", '{"name": "f", "arguments": {}}'), ("observation", "7")]
    record = sharegpt(*turns, ("gpt", "A"), tools='[{"name": "f"}]')
    (((_, asked, answered), _, fields),) = files.requests(jsonl(record), multi_turn=True)
    (call,) = asked["tool_calls"]
    assert call["function"] == {"name": "f", "arguments": "{}"}
    assert answered == {"role": "tool", "content": "7", "tool_call_id": call["id"]}
    assert fields == {"tools": [{"type": "function", "function": {"name": "f"}}]}


def session(*conversations):
    return {"session_id": "s", "payloads": [{"messages": messages} for messages in conversations]}


@pytest.mark.parametrize(
    "record",
    [
        {"turns": ["Q", "R"]},
        {"turns": [{"text": "Q"}, {"text": "R"}]},
        {"question": [[user("Q")], [user("R")]]},
        session([user("Q")], [user("R")]),
    ],
)
def test_follow_ups_without_answers_are_left_out_with_a_note(files, record):
    (prompt,), reader = files.read(jsonl(record), multi_turn=True)
    assert prompt.messages == [user("Q")]
    assert [note.split(",")[0] for note in reader.notes] == ["took only the first turn of 1 record"]


@pytest.mark.parametrize(
    "record",
    [{"turns": [user("Q"), ANSWER, user("R")]}, session([user("Q")], [user("Q"), ANSWER, user("R")])],
)
def test_follow_ups_with_answers_are_read_only_when_asked_for(files, record):
    assert files.requests(jsonl(record))[0][0] == [user("Q")]
    assert files.requests(jsonl(record), multi_turn=True)[0][0] == [user("Q"), ANSWER, user("R")]


def test_the_requests_of_one_conversation_count_once_and_fall_in_one_subset(files):
    whole = [[user(f"Q{number}"), ANSWER, user("R"), ANSWER, user("S")] for number in range(30)]
    path = files.save(jsonl(*({"messages": each[:length]} for length in (1, 3, 5) for each in whole)))
    loaded = load_prompts(path, limit=20, seed=0, multi_turn=True)
    assert [len(prompt.messages) for prompt in loaded.prompts] == [5] * 20
    assert loaded.notes == ["found 60 of the prompts to be earlier turns of a longer conversation"]
    halves = [load_prompts(path, limit=None, seed=0, subset=each, multi_turn=True) for each in PromptSubset]
    assert sorted(prompt.position for half in halves for prompt in half.prompts) == list(range(61, 91))
