"""`render` reads YAML as people save it, and says where a mistake is."""

import json
import sys

import pytest
import yaml

from specinference.cli import main
from tests.harness.specs import EXAMPLES

CLEAN = (EXAMPLES / "specinference.yaml").read_text()
OTHER = "apiVersion: v1\nkind: Namespace\nmetadata: {name: models}\n"
AS_DICT = yaml.safe_load(CLEAN)


@pytest.fixture
def render(tmp_path, monkeypatch, capsys):
    def run(content):
        monkeypatch.chdir(tmp_path)
        if content is not None:
            (tmp_path / "in.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(sys, "argv", ["specinference", "render", "in.yaml"])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


SAVED = {
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    **{f"{name} with no mark": CLEAN.encode(name) for name in ("UTF-16-LE", "UTF-16-BE", "UTF-32-LE")},
    "Windows-1252": f"# café\n{CLEAN}".encode("cp1252"),
    "several documents": f"---\n{OTHER}---\n# nothing\n---\n{CLEAN}---\n",
    "joined files with marks": OTHER.encode("utf-8-sig") + b"---\n" + CLEAN.encode("utf-8-sig"),
    "JSON": json.dumps(AS_DICT),
    "JSON with tabs": json.dumps(AS_DICT, indent="\t"),
    "a List from kubectl": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [AS_DICT]}),
    "an empty block": f"{CLEAN}  pod:\n",
    "from a cluster": CLEAN.replace(
        "{name: qwen3}", "{name: qwen3, uid: abc, creationTimestamp: 2026-01-01T00:00:00Z}"
    )
    + "status: {observedGeneration: 1}\n",
}


@pytest.mark.parametrize("case", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(render, case):
    clean = render(CLEAN)
    assert clean[0] == 0
    assert render(SAVED[case]) == clean


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1e-05", 0.00001),
        ("0x10", 16),
        ("12:30", "12:30"),
        ("2026-01-31", "2026-01-31"),
        ("{1: a, b: c}", {"1": "a", "b": "c"}),
        ("{<<: {a: 1, b: 1}, b: 2}", {"a": 1, "b": 2}),
        ('"\\ud83d\\ude00"', "\N{GRINNING FACE}"),
    ],
)
def test_a_free_form_value_reaches_the_engine_as_kubectl_would_send_it(render, written, value):
    _, out, _ = render(CLEAN.replace("maxNumSeqs: 4", f"neuronConfig: {{x: {written}}}"))

    baseline = next(child for child in yaml.safe_load_all(out) if child["kind"] == "Deployment")
    assert json.loads(baseline["spec"]["template"]["spec"]["containers"][0]["args"][-1])["x"] == value


MISTAKES = {
    "a misspelt field": (
        CLEAN.replace("draftModel", "draftModle"),
        "in.yaml:8:5: spec.speculation.draftModle: unknown field; did you mean draftModel?",
    ),
    "vLLM's spelling": (
        CLEAN.replace("numSpeculativeTokens", "num_speculative_tokens"),
        "did you mean numSpeculativeTokens?",
    ),
    "a wrong value": (
        CLEAN.replace("Tokens: 7", "Tokens: 0"),
        "in.yaml:9:5: spec.speculation.numSpeculativeTokens: must be",
    ),
    "a rule across fields": (
        CLEAN.replace("Size: 32", "Size: 96"),
        "in.yaml:12:5: spec.engine.tensorParallelSize: exceeds",
    ),
    "a later document": (
        f"{OTHER}---\n{CLEAN.replace('maxNumSeqs', 'maxSeqs')}",
        "in.yaml:18:5: spec.engine.maxSeqs",
    ),
    "a syntax error": (CLEAN.replace("{name: qwen3}", "{name: qwen3"), "in.yaml:5:5: not valid YAML"),
    "a tab": (CLEAN.replace("  model", "\tmodel"), "in.yaml:6:1: not valid YAML"),
    "a fence": (f"```yaml\n{CLEAN}```\n", "in.yaml:1: this is a Markdown fence"),
    "a non-breaking space": (CLEAN.replace("kind: ", "kind:\xa0"), "in.yaml:3: this has a non-breaking"),
    "a repeated key": (f"{CLEAN}  model: a/b\n", "in.yaml:17:3: model is set twice"),
    "a fraction": (
        CLEAN.replace("maxNumSeqs: 4", "resources: {limits: {cpu: 0.5}}"),
        'in quotes such as "0.5"',
    ),
    "a misspelt kind": (
        CLEAN.replace("kind: SpeculativeInference", "kind: SpecInference"),
        "in.yaml:3:1: kind: must be",
    ),
    "another version": (
        CLEAN.replace("v1alpha1", "v1"),
        "in.yaml:2:1: apiVersion: must be specinference.io/v1alpha1",
    ),
    "no such resource": (OTHER, "holds no SpeculativeInference"),
    "an empty file": ("", "holds no SpeculativeInference"),
    "plain text": ("hello", "in.yaml:1:1: not a Kubernetes object"),
    "binary": (bytes(range(256)), "Save the file as UTF-8"),
    "an alias inside itself": ("a: &a [*a]", "in.yaml:1:4: nested past the limit of 100 levels"),
    "a chain of aliases": (
        f"{CLEAN}status:\n- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(600)),
        "nested past the limit",
    ),
    "aliases of a long text": (f"a: &a {'x' * 40_000}\nb: [{'*a, ' * 1000}]", "past the limit of 32 MiB"),
    "an unfilled template": (
        CLEAN.replace("Qwen/Qwen3-32B", "{{ model }}"),
        "in.yaml:6:11: a key must be text",
    ),
    "a date by its tag": ("a: !!timestamp x", "in.yaml:1:4: JSON has no type"),
    "a tag that does not fit": ("a: !!bool x", "in.yaml:1:4: this is no bool"),
    "a tag on nothing": ("a: !!int", "in.yaml:1:4: this is no int"),
    "not a number": ("a: .nan", "in.yaml:1:4: this is no float"),
    "an escape past Unicode": ('a: "\\U99999999"', "not valid YAML"),
    "a line break in a key": (f'{CLEAN}  "a\\nb": 1\n', "spec.a\\nb: unknown field"),
    "an invisible character": (CLEAN.replace("draftModel", "draftModel\u200b"), "draftModel\\u200b: unknown"),
    "no file": (None, "cannot read in.yaml: No such file"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_gets_its_place_in_one_line_and_exit_code_2(render, case):
    content, message = MISTAKES[case]
    code, out, err = render(content)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
