import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from specinference.api.replay import ReplayResult
from specinference.cli import main
from specinference.replay.walk import Transcript
from tests.harness import scripted_engine
from tests.unit.replay.conftest import CONTEXT
from tests.unit.replay.test_walk import speculate

REPLY_TOKENS = 21


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["specinference", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ending.value.code, out=out, err=err)

    return run


@pytest.fixture
def predict(command, baseline, models, tmp_path):
    def run(*options, drafts=("blurred",), prompts=("w1 w2 w3", "w9 w8", "w30 w4 w4 w7"), url=baseline.url):
        file = tmp_path / "My Chat.jsonl"
        file.write_text("".join(json.dumps({"prompt": prompt}) + "\n" for prompt in prompts))
        return command(
            *("predict", "--baseline", f"{url}/v1", "--model", models.root / "target", "--prompts", file),
            *(word for draft in drafts for word in ("--draft", models.root / draft)),
            *("--max-tokens", REPLY_TOKENS, "--windows", "2,4", *options),
        )

    return run


def tokens_per_step(ending):
    return [row["tokensPerStep"] for row in json.loads(ending.out)["predictions"]]


@pytest.mark.parametrize(
    ("ids", "endpoint"), [("token_ids", "Chat"), ("logprobs", "Chat"), (None, "Chat"), (None, "Completions")]
)
def test_predictions_equal_what_real_speculation_does_however_the_server_gives_tokens(
    predict, baseline, models, ids, endpoint
):
    baseline.ids = ids

    predicted = tokens_per_step(predict("--json", "--endpoint", endpoint, "--column", "prompt"))

    def really(window):
        replies = baseline.transcripts[-3:]
        steps = sum(speculate(*each, lambda context: models.blurred(context, window)) for each in replies)
        return 3 * (REPLY_TOKENS - 1) / steps

    assert predicted == pytest.approx([really(2), really(4)], abs=0.001)
    assert 1.2 < predicted[1] < 4.5
    assert ("messages" in baseline.requests[-1]) is (endpoint == "Chat")


def test_a_neuron_baseline_is_never_asked_for_log_probabilities_and_checks_one_guess_fewer(predict, baseline):
    baseline.ids = "logprobs"

    ending = predict("--json", "--profile", "NeuronFork", drafts=["target"])

    assert tokens_per_step(ending) == [2, 4]
    assert not any("logprobs" in request for request in baseline.requests)


def test_slices_give_the_same_guesses_as_a_whole_pass(models):
    from specinference.replay.drafter import SLICE_TOKENS, Drafter

    drafter = Drafter(models.root / "target", "target")
    for length in (SLICE_TOKENS - 3, SLICE_TOKENS, SLICE_TOKENS + 1, 2 * SLICE_TOKENS + 9):
        prompt = [index * 7 % 61 for index in range(length)]
        assert drafter.matches(Transcript(prompt, models.target(prompt, 6))) == [True] * 6
    assert drafter.matches(Transcript(prompt, [])) == []


def test_the_table_marks_the_best_and_calls_speedups_estimates(predict):
    ending = predict("--ngram", drafts=["blurred", "target"])

    assert ending.code == 0
    assert ending.out.count(" best") == 1
    assert all(word in ending.out for word in ("My Chat", "n-gram", "ESTIMATES"))


def test_a_draft_with_another_tokenizer_is_dropped_with_the_reason(predict):
    found = json.loads(predict("--json", drafts=["foreign", "missing", "unknown", "blurred"]).out)

    assert [draft["reason"] for draft in found["dropped"]] == ["TokenizerMismatch", "ModelNotFound"]
    assert {row["draftModel"].rpartition("/")[2] for row in found["predictions"]} == {"blurred"}


def test_with_no_usable_draft_the_baseline_is_left_alone(predict, baseline):
    ending = predict(drafts=["foreign"])

    assert (ending.code, baseline.requests) == (2, [])
    assert "tokenizer" in ending.err


def test_a_baseline_that_runs_another_model_is_noticed(predict, baseline):
    baseline.id_shift = 1

    assert "token IDs are not those of" in predict().err


def test_replies_are_shortened_to_fit_the_context_and_longer_prompts_left_out(predict, baseline):
    ending = predict(prompts=["w1 " * 40, "w2 " * CONTEXT])

    prompt, reply = baseline.transcripts[-1]
    assert len(prompt) + len(reply) + 4 == CONTEXT
    assert "left out 1 of 2 prompts" in ending.err
    assert "no prompt of My Chat" in predict(prompts=["w2 " * CONTEXT]).err


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--windows", "2-33"], "from 1 to 32"),
        (["--windows", "5-2"], "from 1 to 32"),
        (["--windows", "two"], "such as 2-15"),
        (["--windows", "1-4", "--profile", "NeuronFork"], "at least 2 on NeuronFork"),
        (["--ngram", "--profile", "NeuronFork"], "cannot run Ngram"),
        ([f"--draft=org/d{number}" for number in range(8)], "limit of 8"),
        ([f"--prompts={number}.txt" for number in range(16)], "limit of 16"),
        (["--prompts", "absent.jsonl"], "absent.jsonl"),
        (["--baseline", "http://127.0.0.1:1"], "cannot connect"),
    ],
)
def test_bad_input_is_named_in_a_line(predict, options, complaint):
    ending = predict(*options)

    assert (ending.code, ending.out, ending.err.count("\n")) == (2, "", 1)
    assert complaint in ending.err


def test_the_widest_range_of_windows_is_taken(predict):
    assert len(tokens_per_step(predict("--json", "--windows", "1-32"))) == 32


async def test_a_failing_baseline_gives_away_neither_prompt_nor_key(predict, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    settings = scripted_engine.Settings(api_key="sesame", fault="status", fault_after=3)
    async with scripted_engine.serve(settings) as engine:
        ending = await asyncio.to_thread(predict, url=engine.url, prompts=["confidential merger"])

    assert ending.code == 2
    assert "HTTP 500" in ending.err
    assert not any(secret in ending.err for secret in ("confidential", "sesame"))


def test_the_job_prints_a_result_and_keeps_drafts_that_it_cannot_replay(command, baseline, models):
    drafts = [("DraftModel", "blurred"), ("DraftModel", "unknown"), ("Eagle", "foreign")]
    plan = {
        "baselineUrl": baseline.url,
        "model": str(models.root / "target"),
        "profile": "Upstream",
        "maxModelLen": 2048,
        "drafts": [{"method": method, "draftModel": str(models.root / name)} for method, name in drafts],
        "windows": [2, 3],
        "workloads": [{"name": "open", "prompts": "builtin://open", "maxTokens": 5, "weight": 2}],
        "promptsPerWorkload": 3,
        "promptSubset": "Selection",
        "concurrency": 2,
    }

    *progress, last = map(json.loads, command("job", "replay", json.dumps(plan)).out.splitlines())

    result = ReplayResult.model_validate(last["result"])
    assert (result.replies, result.reply_tokens, result.weights) == (3, 15, {"open": 2})
    assert [draft.tokens_per_step is not None for draft in result.drafts] == [True, False, False]
    assert {"progress": "recording open: 3 of 3 replies"} in progress


def test_without_the_extra_it_names_the_install_command():
    program = "import sys; sys.modules['torch'] = None; from specinference.cli import main; main()"
    options = ["--baseline=127.0.0.1:1", "--model=org/m", "--draft=org/d", "--prompts=builtin://open"]

    ending = subprocess.run(
        [sys.executable, "-c", program, "predict", *options], capture_output=True, text=True
    )

    assert ending.returncode == 2
    assert 'pip install ".[predict]"' in ending.stderr
