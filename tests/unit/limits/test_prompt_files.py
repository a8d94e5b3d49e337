"""1 GiB a file, read as a stream and sampled, and 4 MiB a record."""

import gzip
import json
import os
import re

import pytest

from tests.unit.limits.capped import GIB, MIB, RUN_SECONDS, command, refusal

LONG_LINE = b"x" * (MIB - 5) + b"\n"
"""With four digits before it, a mebibyte. Few and long lines are the cheapest gibibyte to read."""
GOOD = '{"prompt": "One"}\n'


@pytest.fixture
def file(tmp_path):
    yield tmp_path / "prompts"
    (tmp_path / "prompts").unlink()  # pytest keeps the folders of its last runs


def test_a_file_may_hold_1_gib_and_a_byte_more_is_refused_unread(file):
    with file.open("wb") as out:
        out.writelines(b"%04d%s" % (number, LONG_LINE) for number in range(1024))
    assert file.stat().st_size == GIB
    assert "Prompts:  1,024\n" in command("prompts", file, cpu_seconds=RUN_SECONDS).out

    os.truncate(file, GIB + 1)
    assert "limit of 1 GiB" in refusal(command("prompts", "--json", file))


def test_gzip_may_unpack_to_1_gib_which_is_sampled_and_a_byte_more_is_refused_before_any_prompt(file, bench):
    long_line = gzip.compress(LONG_LINE)
    packed = b"".join(gzip.compress(b"%04d" % number) + long_line for number in range(1024))
    file.write_bytes(packed)
    result = bench(f"--prompts={file}", "--max-duration=1s")
    assert result["workloads"][0]["prompts"] == 31
    assert "prompts: sampled only 31 prompts, to stay within 32 Mi characters" in result["warnings"]

    file.write_bytes(packed + gzip.compress(b"\n"))
    assert "limit of 1 GiB" in refusal(command("prompts", "--json", file, cpu_seconds=RUN_SECONDS // 4))


@pytest.mark.parametrize("filler", ["x", "é"])
@pytest.mark.parametrize(
    ("before", "record", "after"),
    [
        ("One\n", "%s", "\n"),
        ("id,prompt\n", "1,%s", "\n"),
        ("id,prompt\n", '1,"a\n%s"', "\n"),
        (GOOD, '{"prompt": "%s"}', "\n"),
        ("[\n", '{"prompt": "%s"}', "]"),
        ("\n", '{"messages": [{"role": "user", "content": "%s"}]}', ""),
    ],
    ids=["text", "csv", "quoted-csv", "json-lines", "array", "messages"],
)
def test_a_record_may_hold_4_mib_and_not_a_byte_more(file, before, record, after, filler):
    def read(text):
        file.write_text(before + record % text + after, encoding="utf-8")
        return command("prompts", "--json", file)

    count, odd = divmod(4 * MIB - len(record % ""), len(filler.encode()))
    text = filler * count + "x" * odd
    assert json.loads(read(text).out)["prompts"][-1]["messages"][0]["content"].endswith(text)
    assert re.search("line [23]: the record is larger than the limit of 4 MiB", refusal(read(text + "x")))


@pytest.mark.parametrize("start", [b"x", b'{"prompt": "', b'id,prompt\n1,"'])
def test_a_record_larger_than_memory_is_refused_without_being_held(file, start):
    file.write_bytes(gzip.compress(start) + gzip.compress(b"x" * MIB) * 300)
    assert "limit of 4 MiB" in refusal(command("prompts", file, cpu_seconds=RUN_SECONDS // 4))
