import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.engines.diagnoses import diagnose

NOISE = "INFO 12-25 10:00:00 loading shard 3 of 17\n" * 50
CONSEQUENCE = "RuntimeError: Engine process failed to start. See stack trace for the root cause.\n"


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("ERROR NRT:nrt_allocate Neuron cores are not contiguous", "Neuron scheduler"),
        ("node does not support requests for device count 2", "1, 4, 8 or 16"),
        ("ERROR NRT: Logical NeuronCore(s) not available - Requested:32", "tensorParallelSize"),
        ("No neuron device available", "hardware.instanceType"),
        ("ERROR TDRV: Could not open the nd0", "hardware.instanceType"),
        ("Unable to determine Neuron Driver version", "Neuron AMI"),
        ("ERROR TDRV:dmem_alloc Failed to allocate DEVICE memory", "does not fit"),
        ("[NCC_EOOM001] Maximum peak HBM usage", "does not fit"),
        ("[NCC_EOOM002] Maximum peak HBM usage", "does not fit"),
        ("[NCC_EVRF009] Size of total input and output tensors", "does not fit"),
        ("RuntimeError: Computed KV cache budget is below minimum threshold.", "does not fit"),
        ("ValueError: No available memory for the cache blocks.", "KV cache cannot hold"),
        ("the maximum number of tokens that can be stored in KV cache (512)", "KV cache cannot hold"),
        ("which is larger than the available KV cache memory (1.00 GiB)", "KV cache cannot hold"),
        ("max_model_len (9000) is greater than the derived max_model_len", "Lower engine.maxModelLen"),
        ("ValueError: Model XForCausalLM is not supported on Neuron for now.", "architecture"),
        ("[F137] neuronx-cc was forcibly killed", "host memory"),
        ("NotImplementedError: Cannot copy out of meta tensor; no data!", "local folder"),
        ("ValueError: speculative_max_model_len=2048 cannot be larger than 1024", "context is longer"),
        ("Speculative decoding with draft model is not supported yet", "0.15 or later"),
        ("vllm: error: unrecognized arguments: --override-neuron-config", "engine.profile"),
        ("ValueError: Model architectures ['X'] are not supported on Neuron for now", "architecture"),
        ("When prefix caching is enabled, block_size must be set", "--block-size"),
        ("ValueError: pa_num_blocks (4) must match the override", "KV blocks"),
        ("ValueError: At least 32 blocks are required for max_model_len 1024", "KV blocks"),
        ("ValueError: VLLM_PORT 'tcp://10.0.0.1:80' appears to be a URI", "VLLM_PORT"),
        ("No EFA device found", "NEURON_SKIP_EFA_AFFINITY"),
        ("SafetensorError: Function not implemented (os error 38)", "Mountpoint"),
        ("RuntimeError: PytorchStreamReader failed reading zip archive", "Delete the pod"),
        ("huggingface_hub.errors.GatedRepoError: 401", "hub.tokenSecretRef"),
        ("OSError: [Errno 28] No space left on device", "is full"),
        ("Bus error (core dumped)", "/dev/shm"),
    ],
)
def test_a_known_failure_is_quoted_with_its_remedy(line, remedy):
    advice, _, quote = diagnose(f"{NOISE}{line}\n{NOISE}{CONSEQUENCE}").partition(" Cause: ")
    assert remedy in advice
    assert quote == f'"{line}"'


def test_an_unknown_failure_is_quoted_by_its_exception():
    assert diagnose(f"{NOISE}\x1b[31mKeyError: 'rope'\x1b[0m\n{CONSEQUENCE}") == "Cause: \"KeyError: 'rope'\""


@pytest.mark.parametrize(
    "consequence", [CONSEQUENCE, "RuntimeError: Engine core initialization failed. See root cause above.\n"]
)
def test_a_consequence_that_overtook_its_cause_on_the_other_stream_is_not_blamed(consequence):
    assert diagnose(f"{consequence}{NOISE}KeyError: 7\n") == 'Cause: "KeyError: 7"'
    assert diagnose(f"{consequence}{NOISE}") == f'Cause: "{consequence.strip()}"'


def test_an_error_that_the_engine_outlived_is_not_blamed():
    request = "ValueError: This model's maximum context length is 512 tokens\n"
    probe = 'INFO:     10.0.0.1:40000 - "GET /health HTTP/1.1" 200 OK\n'
    assert diagnose(f"{request}{probe}KeyError: 7\n") == 'Cause: "KeyError: 7"'


def test_what_is_no_failure_is_passed_over():
    log = (
        "WARNING Exception: [Errno 2] No such file or directory: 'neuron_config.json'\n"
        "WARNING Unable to load precompiled model. Recompiling...\n"
        "WARNING Pin memory is not supported on Neuron.\n"
        "WARNING RuntimeError: received an error during warmup\n"
        "WARNING Falling back to target model class (A). Error: Model X is not supported on Neuron for now\n"
        "INFO Received request 1: prompt: 'Why ValueError: my private text?'\n"
    )
    assert diagnose(log) is None


@pytest.mark.parametrize(
    "leak",
    [
        "hf_s3cr3tvalue",
        "Authorization: Bearer s3cr3t",
        "api_key='s3cr3t'",
        "https://me:s3cr3t@proxy/",
        "?X-Amz-Signature=s3cr3t",
        "'api_key': ['first', 's3cr3t']",
        "password='two s3cr3t'",
        "PASSWD=a,s3cr3t",
        '{\\"apiKey\\": \\"s3cr3t\\"}',
        "--hf-token s3cr3t",
        "Proxy-Authorization: Basic s3cr3t",
        "{'Authorization': 'Bearer s3cr3t'}",
        "Bearer \t\x1b[1ms3cr3t",
        "https://me:p@s3cr3t@proxy/",
        "sk-s3cr3t0123456789abcdef",
        "eyJhbGciOiJSUzI1NiJ9.s3cr3t.c2ln",
    ],
)
def test_no_secret_is_quoted(leak):
    diagnosis = diagnose(f"ValueError: refused {leak} at start")
    assert "s3cr3t" not in diagnosis
    assert diagnosis.endswith(' at start"')


def test_a_setting_that_only_looks_like_a_secret_is_quoted():
    line = "ValueError: num_speculative_tokens=7, tokenizer='/models/target', eos_token_id=2, hf_overrides={}"
    assert diagnose(line) == f'Cause: "{line}"'


def test_a_quote_cannot_steer_a_terminal():
    assert diagnose("KeyError: a\x9bb\u202ec") == 'Cause: "KeyError: a b c"'


@given(st.lists(st.text() | st.sampled_from(["Error: ", "\n", "Recompiling...", "Exception:", "x" * 5000])))
def test_any_log_gives_one_short_line_or_nothing(pieces):
    diagnosis = diagnose("".join(pieces)) or ""
    assert len(diagnosis) < 600
    assert diagnosis.isprintable()
