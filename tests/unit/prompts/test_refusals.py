import gzip
import io
import json
import tarfile

import pytest

from specinference.api.errors import InputError
from specinference.bench.prompts import load_prompts

GOOD = '{"prompt": "secret"}\n'
MIB = 2**20


def tar():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("secret.jsonl"))
    return out.getvalue()


REFUSALS = [
    ("", "it holds no prompts"),
    ("id,prompt\n1,\n", "it holds no prompts; skipped 1 record with no user text, on line 2"),
    (GOOD + '{"prompt": secret}\n' + GOOD, "line 2: the record is not valid JSON: expecting value"),
    (GOOD + '{"prompt": "secret\n' + GOOD, "line 2: the record is not valid JSON: a quote is not closed"),
    (GOOD + '{"prompt": "secret"\n' + GOOD, "line 2: the record that starts here is not valid JSON"),
    (GOOD + '{"prompt": "secret', "line 2: the file ends inside this record"),
    ("[\n" + GOOD, "line 3: the file ends before its array is closed"),
    ("{'prompt': 'secret'}\n", "line 1: the record is not valid JSON"),
    ("My secret prompts\n" + GOOD * 3, "line 1: the record is not valid JSON"),
    (GOOD + '{"secret": "secret"}\n', "line 2: the record has none of the keys prompt, messages"),
    ('["secret", "secret", {"prompt": 5}]', "line 1: record 3: 'prompt' must be a string"),
    ('{"messages": [{"role": "secret", "content": "x"}]}', "line 1: a turn's role is missing, or is not"),
    ('{"messages": "secret"}', "line 1: 'messages' must be a list"),
    ('{"prompt": "x", "max_tokens": "secret"}', "line 1: 'max_tokens' must be a whole number above 0"),
    ('{"data": ["secret"], "prompts": ["secret"]}', "line 1: the object holds a second list"),
    ('{"prompt": "x", "tools": ' + "[" * 200 + "]" * 200 + "}", "line 1: the record is nested more than"),
    ("[" * 100_000, "line 1: the record is nested more than"),
    ('{"prompt": "x", "id": ' + "9" * 5000 + "}", "line 1: the record holds a number with thousands"),
    ("id,prompt\n1,ok\n2,secret, more\n", "line 3: the row has 3 cells and the header has 2"),
    ('id,prompt\n1,"a\nb"\n2,"secret\n3,more\n', "line 4: a quote is not closed"),
    ('id,prompt\n1,"secret\n2,"more"\n', "line 2: a quote is not closed"),
    ('id,prompt\n1,"secret', "line 2: a quote is not closed"),
    ("prompt,Prompt\nsecret,secret\n", "line 1: two columns are named 'prompt'"),
    ("Title\nid;secret\n1;a\n2;b\n", "line 2: this looks like a table of 2 columns, and none is named"),
    ("1\tA secret?\n2\tWhy?\n3\tHow?\n4\tWho?\n", "line 1: this looks like a table of 2 columns"),
    ("café\n".encode() + "secret é\n".encode("cp1252"), "line 2: the text stops being valid UTF-8"),
    ("café\n".encode("cp1252") + "”secret".encode(), "line 1: the text is neither UTF-8 nor Windows-1252"),
    (b"ok\n" + "Привет, мир".encode("cp1251"), "line 2: the text is neither"),
    ("こんにちは世界".encode("shift-jis"), "line 1: the text is neither"),
    ("请写一首诗".encode("gbk"), "line 1: the text is neither"),
    ("secret\nmore".encode("utf-16")[:-1], "line 2: the text stops being valid UTF-16-LE"),
    ("a secret that is long\n\0", "line 2: it holds binary data"),
    (gzip.compress(GOOD.encode())[:-9], "its gzip data is damaged or cut short"),
    (tar(), "it is a tar archive"),
    (b"PK\x03\x04secret", "it is a zip archive or an Office document"),
    (b"PAR1\x15\x04", "it is a Parquet or Arrow file"),
    ("version https://git-lfs.github.com/spec/v1\n", "it is a Git LFS pointer"),
    ("\n<!DOCTYPE html>\n<p>secret", "it is a web page"),
]


@pytest.mark.parametrize(("content", "start"), REFUSALS, ids=[start for _, start in REFUSALS])
def test_a_broken_file_is_refused_with_the_line_and_the_cause_and_none_of_its_text(files, content, start):
    message = files.refusal(content)
    assert message.startswith(start)
    assert "secret" not in message


def test_a_column_that_is_not_there_is_refused(files):
    assert "has a column 'ask'" in files.refusal("id,prompt\n1,One\n", column="ask")
    assert files.refusal(GOOD, column="ask") == "line 1: the record has no key 'ask'"


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path / "missing.jsonl", tmp_path):
        with pytest.raises(InputError, match=path.name):
            load_prompts(path, limit=1, seed=0)


def test_a_wrapped_array_is_not_held_to_the_limit_on_a_record(files):
    assert len(files.texts(json.dumps({"prompts": ["x" * MIB] * 6}))) == 6
