import json
import subprocess
import sys

from tests.unit.prompts import logs
from tests.unit.prompts.formats import jsonl, user


def prompts(*arguments, **options):
    command = [sys.executable, "-m", "specinference", "prompts", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_json_holds_every_prompt_in_file_order_and_is_itself_a_prompt_file(files):
    texts = [f"{number % 700} {'x' * 2000}" for number in range(800)]
    done = prompts(files.save(jsonl(*({"prompt": text, "max_tokens": 9} for text in texts))), "--json")
    expected = [{"messages": [user(text)], "max_tokens": 9} for text in texts]
    assert json.loads(done.stdout) == {"format": "prompts", "prompts": expected}
    assert files.texts(done.stdout) == texts


def test_the_summary_reads_a_pipe_keeps_control_codes_off_the_terminal_and_notes_what_it_skipped():
    done = prompts("/dev/stdin", input="id,prompt\n1,Hello \x1b[2J there\n2,\n")
    assert done.stdout.startswith("Format:   csv\nPrompts:  1\n")
    assert "Hello [2J there" in done.stdout
    assert done.stderr == "note: skipped 1 record with no user text, on line 3\n"


def test_a_broken_file_exits_with_2_and_prints_no_half_of_a_document(files):
    done = prompts(files.save('{"prompt": "One"}\n{"prompt": }\n'), "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"error: {files.path}, line 2: the record is not valid JSON: expecting value\n"


def test_json_shows_what_is_sent_from_a_log_and_reads_back_the_same(files):
    batch = {"body": {"messages": [user("Q")], "top_k": 3, "a_new_field": 1}}
    content = jsonl(*(logs.bedrock(request) for request in logs.APIS.values()), batch)
    expected = [*[logs.SENT] * len(logs.APIS), ([user("Q")], None, {"a_new_field": 1, "top_k": 3})]
    assert files.requests(content) == expected
    assert files.requests(prompts(files.save(content), "--json").stdout) == expected


def test_multi_turn_shows_whole_conversations(files):
    turns = [{"from": role, "value": role} for role in ("human", "gpt", "human", "gpt")]
    done = prompts(files.save(jsonl({"conversations": turns})), "--multi-turn")
    assert done.stdout.endswith("  1  user       human\n     assistant  gpt\n     user       human\n")
