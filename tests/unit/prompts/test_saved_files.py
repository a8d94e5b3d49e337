"""A file as people really save it reads like a clean one."""

import codecs
import gzip
import io
import json

import pytest

from specinference.bench.prompts import PromptReader
from specinference.storage.files import OpenFile
from tests.unit.prompts.formats import SHAPES, jsonl, table

TEXTS = ["Résumé this café review: “très bon”, 5 €", 'Say "hi"; then stop', "Why?"]
CLEAN = {
    "text": "\n".join(TEXTS) + "\n",
    "csv": table(TEXTS),
    "jsonl": jsonl(*map(SHAPES["messages"], TEXTS)),
    "array": json.dumps([SHAPES["alpaca"](text) for text in TEXTS], indent=2, ensure_ascii=False),
}
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 LE, no BOM": lambda text: text.encode("utf-16-le"),
    "UTF-16 BE, no BOM": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "empty lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in two members": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
    "gzip of UTF-16 and CRLF": lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-16")),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("kind", CLEAN)
def test_encodings_line_endings_and_gzip_change_nothing(files, kind, how):
    assert files.texts(SAVED[how](CLEAN[kind])) == TEXTS


@pytest.mark.parametrize("kind", CLEAN)
def test_two_files_joined_with_cat_read_as_both(files, kind):
    assert files.texts(CLEAN[kind].encode("utf-8-sig") * 2) == TEXTS * 2


@pytest.mark.parametrize("kind", ["csv", "jsonl", "array"])
def test_a_code_fence_is_not_a_prompt(files, kind):
    assert files.texts(f"```{kind}\n{CLEAN[kind]}\n```\n") == TEXTS


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", ["", "Prompts\n", "Prompts, May\n\n", "Export{0}{0}\n{0}\n", "sep={0}\n"])
@pytest.mark.parametrize("header", [("id", "prompt"), ("ID", " PROMPT "), ("", "Question")])
def test_a_table_may_have_any_separator_a_title_and_any_case(files, separator, title, header):
    content = title.format(separator) + table(TEXTS, separator, header) + f"{separator}\n\n"
    assert files.texts(content) == TEXTS


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('prompt\nHello, world\n"Two\r\nlines"\n', ["Hello, world", "Two\nlines"]),
        ('"Prompt"\n"One"\n"Two"\n', ["One", "Two"]),
        ("My list\nprompt\nOne\n", ["One"]),
        ("My list\n\nQuestion\nOne\n", ["One"]),
        ("prompt;;\nOne, two;;\n", ["One, two"]),
        ('id, prompt\n1, "One, two"\n', ["One, two"]),
        ("type,text\nprompt,One\nprompt,Two\n", ["One", "Two"]),
        ("id,prompt,note\n1,One\n2,,x\nTotal\n", ["One"]),
        ('act,prompt\n"a","Say "Hi.""\n"b","Next"\n', ['Say Hi.""', "Next"]),
    ],
)
def test_untidy_tables(files, content, texts):
    assert files.texts(content) == texts


@pytest.mark.parametrize(
    ("cell", "limit"),
    [("1200", 1200), ("1,200", 1200), ("1.200", 1200), ("1\u202f200", 1200), ("1200.0", 1200), ("N/A", None)],
)
def test_a_limit_may_be_written_as_a_spreadsheet_shows_it(files, cell, limit):
    (prompt,), _ = files.read(f"prompt;max_tokens\nOne;{cell}\n")
    assert prompt.max_tokens == limit


def test_windows_1252_is_noticed_far_into_a_file_and_reported(files):
    prompts, reader = files.read(("x" * 999 + "\n").encode() * 600 + "café".encode("cp1252"))
    assert (len(prompts), prompts[-1].text) == (601, "café")
    assert reader.notes == ["read as Windows-1252, since it is not UTF-8"]


class Trickle(io.RawIOBase):
    def __init__(self, content):
        self.content = io.BytesIO(content)

    def read(self, size):
        return self.content.read(1)


@pytest.mark.parametrize("how", ["UTF-16", "gzip"])
def test_a_stream_that_cannot_seek_and_gives_a_byte_at_a_time(how):
    reader = PromptReader(OpenFile(Trickle(SAVED[how](CLEAN["csv"])), None), "pipe")
    assert [prompt.text for prompt in reader] == TEXTS


@pytest.mark.parametrize("write", [table, json.dumps, lambda texts: jsonl(*texts), "\r\n".join])
def test_records_and_characters_may_straddle_the_pieces_that_are_read(files, write):
    texts = [f"{number} " + "é😀" * (number * 37 % 3000) + "." for number in range(300)]
    assert files.texts(write(texts)) == texts


@pytest.mark.parametrize("ending", ["", '\n{"prompt": "Last"}\n'])
def test_a_long_record_that_was_commented_out_is_skipped_whole(files, ending):
    content = '{"prompt": "First"}\n# {"prompt": "' + "word " * 200_000 + '"}' + ending
    assert files.texts(content) == ["First", "Last"][: 1 + bool(ending)]
