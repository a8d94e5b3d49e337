"""`specinference check` and `specinference job preflight`, as their users call them."""

import json
import subprocess
import sys

import pytest
import yaml
from typer.testing import CliRunner

from specinference.api.errors import InputError
from specinference.api.jobs import JobLine, PreflightResult
from specinference.api.profiles import Profile
from specinference.cli.app import app
from tests.harness.tiny_models import write_draft, write_model
from tests.unit.models.test_preflight import edit_json, plan

UPSTREAM = {"image": "vllm", "profile": "Upstream", "maxModelLen": 300}


def inference(name="pair", draft="draft", **changes):
    speculation = {"draftModel": f"pvc://store/{draft}", "numSpeculativeTokens": 5}
    spec = {"model": "pvc://store/target", "speculation": speculation, "engine": UPSTREAM} | changes
    kind = {"apiVersion": "specinference.io/v1alpha1", "kind": "SpeculativeInference"}
    return kind | {"metadata": {"name": name}, "spec": spec}


@pytest.fixture
def check(tmp_path):
    write_model(tmp_path / "target")
    write_draft(tmp_path / "draft")
    write_draft(tmp_path / "other", vocab_size=99)

    def run(inferences, *arguments, pvc=f"store={tmp_path}"):
        (tmp_path / "pair.yaml").write_text(yaml.safe_dump_all(inferences))
        command = ["check", str(tmp_path / "pair.yaml"), "--pvc", pvc, *map(str, arguments)]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    return run


def reasons(result):
    return [(finding["severity"], finding["reason"]) for finding in json.loads(result.stdout)["findings"]]


def test_one_failure_among_several_fails_the_command(check):
    result = check([inference("good"), inference("bad", "other")])
    assert result.exit_code == 1
    assert result.stdout.startswith("good: passed\nbad: failed\n  Error TokenizerMismatch: ")


def test_warnings_about_neuron_do_not_fail_it(check):
    engine = {"image": Profile.NEURON_FORK.traits.example_image}
    result = check([inference(engine=engine)], "--json")
    assert (result.exit_code, json.loads(result.stdout)["passed"]) == (0, True)
    assert reasons(result) == [("Warning", "NoCache"), ("Warning", "SamplingNotPreserved")]
    assert len(reasons(check([inference(engine=engine, cache={"claimName": "cache"})], "--json"))) == 1


@pytest.mark.parametrize(
    ("tag", "instance_type", "is_warned"),
    [
        ("0.13.0-neuronx-py312-sdk2.28.0-ubuntu24.04", "trn1.32xlarge", False),
        ("0.16.0-neuronx-py312-sdk2.29.0-ubuntu24.04", "trn1.32xlarge", True),
        ("0.16.0-neuronx-py312-sdk2.100.0-ubuntu24.04", "inf2.xlarge", True),
        ("0.16.0-neuronx-py312-sdk2.29.0-ubuntu24.04", "trn2.48xlarge", True),
        ("0.13.0-neuronx-py312-sdk2.28.0-ubuntu24.04", "trn3.48xlarge", True),
        ("0.29.0.1.2.0-neuronx-ours", "trn3.48xlarge", False),
        ("0.29.0.1.2.0-neuronx-ours", "trn2u.48xlarge", False),
        ("0.16.0-neuronx-ours", "inf2.xlarge", False),
        ("0.24.0.1.1.0-neuronx-ours", "inf2.xlarge", True),
        ("0.24.0.1.1.0-neuronx-ours", "trn2.3xlarge", False),
    ],
)
def test_an_image_that_aws_does_not_support_on_the_instance_is_a_warning(
    check, tag, instance_type, is_warned
):
    pair = inference(engine={"image": f"mirror/vllm:{tag}"}, hardware={"instanceType": instance_type})
    pair["spec"]["speculation"]["method"] = "Eagle3"
    result = check([pair], "--json")
    assert result.exit_code == 0
    assert (("Warning", "InstanceNotSupported") in reasons(result)) == is_warned


@pytest.mark.parametrize(
    ("pvc", "words"),
    [("store", "CLAIM=DIR"), ("store=/no/folder", "not a folder"), ("a=.", "--pvc store=DIR")],
)
def test_a_claim_without_a_folder_is_bad_usage(check, pvc, words):
    with pytest.raises(InputError, match=words):
        check([inference()], pvc=pvc)


# The template adds 3 tokens, the window takes 5, and a reply 256 unless the prompt says otherwise.
@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([1, 36], []),
        ([1, 37], [("Warning", "RepliesCutShort")]),
        ([1, 291], [("Warning", "RepliesCutShort")]),
        ([1, 292], [("Warning", "PromptsTooLong")]),
        ([292, 400], [("Error", "PromptsTooLong")]),
    ],
)
def test_prompts_are_counted_with_the_chat_template(check, tmp_path, lengths, expected):
    (tmp_path / "prompts.jsonl").write_text("".join(f'{{"prompt": "{"w1 " * each}"}}\n' for each in lengths))
    result = check([inference()], "--json", "--prompts", "pvc://store/prompts.jsonl")
    assert reasons(result) == expected
    assert not expected or f"prompt 2, has {lengths[1] + 3} tokens" in result.stdout


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (None, ("Warning", "PromptsUnchecked")),
        ("{% broken", ("Warning", "PromptsUnchecked")),
        ("{{ raise_exception('Roles must alternate') }}", ("Error", "PromptsRefused")),
    ],
)
def test_a_chat_template_that_will_not_do_is_reported(check, tmp_path, template, expected):
    edit_json(tmp_path / "target" / "tokenizer_config.json", chat_template=template)
    missing = [] if template else [("Warning", "NoChatTemplate")]
    assert reasons(check([inference()], "--json", "--prompts", "builtin://open")) == [*missing, expected]


def test_the_job_prints_one_line_and_succeeds_even_when_the_check_fails(hub, tmp_path):
    commit = hub.publish("org/target", write_model(tmp_path / "target"))
    argument = plan(model="org/target", draft_model="org/missing").model_dump_json()
    job = subprocess.run(
        [sys.executable, "-m", "specinference", "job", "preflight", argument], capture_output=True
    )
    assert (job.returncode, job.stderr) == (0, b"")
    result = PreflightResult.model_validate(JobLine.model_validate_json(job.stdout).result)
    assert (result.passed, result.curable, result.commits) == (False, True, {"org/target": commit})


TOOL = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
TOOL_FLAGS = ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
QUESTION = {"role": "user", "content": "w1"}


def check_requests(check, tmp_path, engine, *requests, **changes):
    lines = (json.dumps({"messages": [QUESTION], **request}) + "\n" for request in requests)
    (tmp_path / "chat.jsonl").write_text("".join(lines))
    pair = inference(engine=UPSTREAM | engine, **changes)
    return reasons(check([pair], "--json", "--prompts", tmp_path / "chat.jsonl"))


@pytest.mark.parametrize(
    ("flags", "requests", "severity"),
    [
        ([], [{"tools": [TOOL]}], "Error"),
        (TOOL_FLAGS[1:], [{"tools": [TOOL], "tool_choice": "auto"}], "Error"),
        ([], [{"tools": [TOOL]}, {}], "Warning"),
        ([], [{"tools": [TOOL], "tool_choice": "none"}], None),
        (TOOL_FLAGS, [{"tools": [TOOL]}], None),
    ],
)
def test_prompts_with_tools_need_both_of_vllms_flags(check, tmp_path, flags, requests, severity):
    found = check_requests(check, tmp_path, {"extraArgs": flags}, *requests)
    assert found == [(severity, "ToolCallsNotEnabled")] * bool(severity)


@pytest.mark.parametrize("arguments", ['{"city": "w2"}', "", {"city": "w2"}])
def test_a_template_gets_the_arguments_of_a_logged_call_decoded(check, tmp_path, arguments):
    loop = "{% for m in messages %}{% for c in m.tool_calls %}{{ c.function.arguments.items() }}"
    edit_json(tmp_path / "target/tokenizer_config.json", chat_template=loop + "{% endfor %}{% endfor %}")
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": arguments}}
    answer = {"role": "tool", "tool_call_id": "1", "content": "w3"}
    history = [QUESTION, {"role": "assistant", "content": None, "tool_calls": [call]}, answer]

    assert check_requests(check, tmp_path, {}, {"messages": history}) == []


@pytest.mark.parametrize("is_enabled", [False, True])
def test_the_native_engine_gives_json_only_if_it_was_started_for_that(check, tmp_path, is_enabled):
    engine = {"profile": "NeuronNative", "neuronConfig": {"enable_structured_outputs": is_enabled}}
    head = {"method": "Eagle3", "draftModel": "pvc://store/draft"}
    found = check_requests(
        check, tmp_path, engine, {"response_format": {"type": "json_object"}}, speculation=head
    )
    assert (("Error", "StructuredOutputsNotEnabled") in found) is not is_enabled


@pytest.mark.parametrize(("version", "is_refused"), [("0.13", False), ("0.20", True), ("0.35", False)])
def test_some_releases_refuse_a_logged_min_p_while_they_speculate(check, tmp_path, version, is_refused):
    (tmp_path / "log.jsonl").write_text(
        json.dumps({"http": {"sent": {"messages": [QUESTION], "min_p": 0.1}}})
    )
    pair = inference(engine=UPSTREAM | {"version": version})

    found = reasons(check([pair], "--json", "--prompts", tmp_path / "log.jsonl", "--column", "http.sent"))

    assert (("Error", "PromptsRefused") in found) is is_refused
