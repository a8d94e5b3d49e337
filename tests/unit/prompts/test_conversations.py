"""Whole conversations, for a workload that sends them turn by turn."""

import pytest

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
