"""A dotted column leads to a string, a conversation or a whole request."""

import pytest

from tests.unit.prompts import logs
from tests.unit.prompts.formats import jsonl, user
from tests.unit.prompts.logs import APIS, SENT, text
from tests.unit.prompts.test_logs import as_table


@pytest.mark.parametrize(
    ("record", "column"),
    [
        ({"a": {"b": "Q"}}, "a.b"),
        ({"a": text({"b": ["no", "Q"]})}, "a.b.1"),
        ({"a": [user("no"), user("Q")]}, "a.-1"),
        ({"a": {"b": text([user("Q")])}}, "a.b"),
        ({"a.b": "Q", "a": {"b": "no"}}, "a.b"),
        ({"tags": {"app.ask": "Q"}}, "tags.app.ask"),
        ({"httpRequest": {"userText": "Q"}, "system": "billing"}, "http_request.user_text"),
        ({"ask": "Q", "ASK": "no"}, "ask"),
    ],
)
def test_a_path_finds_the_prompt(files, record, column):
    assert files.requests(jsonl(record), column) == [([user("Q")], None, {})]


@pytest.mark.parametrize("write", [lambda records: jsonl(*records), as_table])
@pytest.mark.parametrize("api", APIS)
def test_a_path_may_end_at_a_whole_request(files, api, write):
    assert files.requests(write([{"id": "1", "http": {"sent": text(APIS[api])}}]), "http.sent") == [SENT]


def test_a_conversation_keeps_the_fields_beside_it(files):
    assert files.requests(jsonl({"sent": APIS["anthropic"]}), "sent.messages") == [SENT]


def test_a_column_may_hold_a_log_or_name_the_place_of_its_request(files):
    assert files.requests(jsonl({"message": text(logs.bedrock(APIS["converse"]))}), "message") == [SENT]
    assert files.requests(jsonl(logs.litellm(APIS["chat"])), "messages") == [SENT]


def test_other_json_in_a_string_is_the_text_of_the_prompt(files):
    assert files.texts(jsonl({"ask": '{"prompt": "fix me"}'}), "ask") == ['{"prompt": "fix me"}']


@pytest.mark.parametrize("column", [None, "question"])
def test_a_function_calling_test_set_gets_its_functions_as_tools(files, column):
    function = {"name": "f", "parameters": {"type": "dict", "properties": {"type": {"type": "float"}}}}
    schema = {"type": "object", "properties": {"type": {"type": "number"}}}
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    record = {"id": "t1", "question": [[user("Q")], [user("R")]], "function": [function]}
    assert files.requests(jsonl(record), column) == [([user("Q")], None, {"tools": tools})]


def test_records_with_nothing_at_the_path_are_skipped(files):
    content = jsonl({"a": {"b": "Q"}}, {"a": 1})
    assert files.notes(content, "a.b") == ["skipped 1 record with nothing at the column's path, on line 2"]
    assert files.refusal(content, "a.c").startswith("it holds no prompts; skipped 2 records with nothing at")
