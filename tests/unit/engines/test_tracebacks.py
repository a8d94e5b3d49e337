"""The cause of a crash, in logs as vLLM's processes write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.engines.diagnoses import diagnose

CORE = "(EngineCore_DP0 pid=51) ERROR 05-06 07:08:09 [core.py:700] "
SERVER = "(APIServer pid=7) "


def traceback(prefix, statement, *exception):
    frame = ['  File "/opt/vllm/loader.py", line 9, in load', f"    {statement}", "    ^^^^^^^^"]
    return "".join(f"{prefix}{line}\n" for line in ("Traceback (most recent call last):", *frame, *exception))


CONSEQUENCE = traceback(
    SERVER, "wait()", "RuntimeError: Engine core initialization failed. See root cause above."
)
HARMLESS = [
    "ERROR 05-06 07:08:00 [kernels.py:3] Cannot import fused kernels. Error: No module named 'fused'\n",
    f"{SERVER}WARNING 05-06 07:08:01 [limits.py:2] A low limit can cause `OSError: Too many open files`\n",
    traceback("WARNING 05-06 07:08:02 [probe.py:5] ", "import extra", "ImportError: No space left on device"),
    f"{SERVER}INFO 05-06 07:08:03 [log.py:1] ValueError: is only mentioned\n",
    "Exception ignored in: <function Pool.__del__>\n" + traceback("", "self.close()", "AttributeError: gone"),
    traceback("[rank1]: ", "recv()", "RuntimeError: Connection closed by peer [127.0.0.1]:9"),
    CONSEQUENCE,
]


def cause(log):
    return diagnose(log).partition('Cause: "')[2].removesuffix('"')


@given(*[st.lists(st.sampled_from(HARMLESS))] * 2, st.sampled_from([CORE, SERVER, "", "[rank0]: "]))
def test_the_real_exception_is_found_among_any_harmless_lines(before, after, prefix):
    log = "".join([*before, traceback(prefix, "weights[name]", "KeyError: 'norm'"), *after])
    assert diagnose(log) == "Cause: \"KeyError: 'norm'\""


def test_harmless_lines_alone_name_no_cause():
    assert diagnose("".join(HARMLESS[:5])) is None


def test_an_exception_that_was_handled_gives_way_to_the_last():
    handled = traceback(CORE, "import fast", "ImportError: no fast path")
    assert cause(handled + traceback(CORE, "slow()", "TypeError: no slow one")) == "TypeError: no slow one"


@pytest.mark.parametrize("name", ["AssertionError", "NotImplementedError", "queue.Empty"])
def test_an_exception_without_words_is_quoted_with_its_statement_even_between_other_lines(name):
    lines = traceback(CORE, "assert rows == size", name).splitlines(keepends=True)
    log = f"{SERVER}    from another process\n".join(lines)
    assert cause(log + CONSEQUENCE) == f"{name} at `assert rows == size`"


@pytest.mark.parametrize("field", [[], ["max_model_len"]])
def test_a_validation_error_is_quoted_with_what_was_invalid(field):
    head = "pydantic_core._pydantic_core.ValidationError: 1 validation error for ModelConfig"
    detail = "  Value error, too long [type=value_error, input_value=ArgsKwargs(()), input_type=ArgsKwargs]"

    quote = cause(traceback(SERVER, "ModelConfig()", head, *field, detail, "    For further information"))

    assert quote == ": ".join(
        ["ValidationError: 1 validation error for ModelConfig", *field, "Value error, too long"]
    )


@pytest.mark.parametrize(
    "line",
    [
        "botocore.exceptions.PartialCredentialsError: Partial credentials found in env",
        "botocore.exceptions.TokenRetrievalError: Error when retrieving token from sso",
        "huggingface_hub.errors.LocalTokenNotFoundError: Token is required",
        "azure.SecretNotFoundException: no such entry",
        "jwt.InvalidSignature: the key is another",
    ],
)
def test_the_name_of_an_exception_is_never_taken_for_that_of_a_secret(line):
    assert cause(traceback(SERVER, "sign()", line)) == line


@pytest.mark.parametrize(
    "consequence",
    [
        "RuntimeError: cancelled",
        "ValueError: Model architectures ['A'] failed to be inspected. Check the logs",
    ],
)
def test_what_vllm_raises_afterwards_is_not_the_cause(consequence):
    real = "RuntimeError: CUDA driver initialization failed"
    assert (
        cause(CONSEQUENCE + traceback(CORE, "init()", real) + traceback(SERVER, "wait()", consequence))
        == real
    )


@pytest.mark.parametrize(
    "log",
    [
        "terminate called after throwing an instance of 'c10::Error'\n  what():  the real cause\n",
        "2026-05-06 07:08:09,123 - vllm - ERROR - RuntimeError: the real cause\n",
        f"{CORE}Worker failed with RuntimeError: the real cause\n",
        "  | ExceptionGroup: unhandled errors\n  +-+--- 1 ---\n    | KeyError: the real cause\n",
    ],
)
def test_a_cause_outside_an_ordinary_traceback_is_found_too(log):
    assert cause(log + CONSEQUENCE).endswith("the real cause")
