import json

from hypothesis import given, settings
from hypothesis import strategies as st

from specinference.api.errors import InputError
from tests.unit.prompts.formats import LAYOUTS, SHAPES, table

texts = st.lists(st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip), min_size=1, max_size=5)
cells = st.text(st.sampled_from('ab é,;|\t"\n{[#'), min_size=1).map(str.strip).filter(bool)
keys = st.sampled_from(
    [
        "messages",
        "conversations",
        "turns",
        "instruction",
        "input",
        "history",
        "system",
        "prompt",
        "body",
        "url",
        "role",
        "from",
        "content",
        "value",
        "type",
        "text",
        "tools",
        "max_tokens",
        "data",
    ]
)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["user", "gpt", "/v1/responses", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)
pieces = st.sampled_from(
    [
        *(bytes([byte]) for byte in b'{}[]",:;\t\n\r\\ #\0\xe9\xc3'),
        b"prompt",
        b'"data"',
        b"\xff\xfe",
        b"\x1f\x8b",
    ]
)


@given(
    texts, st.sampled_from(list(SHAPES)), st.sampled_from(list(LAYOUTS)), st.sampled_from(["utf-8", "utf-16"])
)
def test_any_text_comes_out_of_json_as_it_went_in(files, texts, shape, layout, encoding):
    assert files.texts(LAYOUTS[layout]([SHAPES[shape](text) for text in texts]).encode(encoding)) == texts


@given(st.lists(cells, min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_cell_comes_out_of_a_table_as_it_went_in(files, cells, separator):
    assert files.texts(table(cells, separator)) == cells


@settings(max_examples=300)
@given(st.lists(pieces, max_size=30).map(b"".join) | values.map(json.dumps) | st.binary())
def test_anything_is_either_refused_or_read_into_requests_that_can_be_sent(files, content):
    try:
        prompts, _ = files.read(content)
    except InputError as error:
        prompts, message = None, str(error)
    if prompts is None:
        assert "\n" not in message
        return
    assert prompts
    for prompt in prompts:
        assert any(turn["role"] == "user" for turn in prompt.messages)
        json.dumps([prompt.messages, prompt.extra_body], allow_nan=False, ensure_ascii=False).encode()


@given(st.data(), st.sampled_from(["array", "indented array", "wrapped"]))
def test_an_array_that_was_cut_short_is_never_taken_for_a_whole_one(files, data, layout):
    content = LAYOUTS[layout]([SHAPES["sharegpt"](text) for text in ("One", "Two")])
    assert files.refusal(content[: data.draw(st.integers(1, len(content) - 1))]).startswith("line ")
