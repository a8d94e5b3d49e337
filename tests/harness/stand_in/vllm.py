#!/usr/bin/env python3
"""The `vllm` command of the stand-in image: it starts as vLLM on Neuron does, then serves scripted replies.

| Variable | Effect |
| --- | --- |
| STAND_IN_IMPORT_SECONDS | how long it runs with no handler for SIGTERM, as vLLM does while it imports (0) |
| NEURON_COMPILED_ARTIFACTS | loads a compiled model from this folder, or else compiles into it |
| STAND_IN_COMPILE_SECONDS | how long a compile takes (1); without that folder, how long any start takes (0) |
| STAND_IN_CRASH | prints this text, then some noise, and exits with 1 |
| STAND_IN_CRASH_AT_WINDOW | crashes only at this `num_speculative_tokens` |
| STAND_IN_SETTINGS | JSON that replaces fields of the scripted engine's `Settings` |

STAND_IN_SETTINGS may also hold `dies_after_seconds`. The process then passes /health, but exits with 1 that
long after its first completion request, and does so again after each restart.
"""

import argparse
import asyncio
import json
import os
import select
import signal
import sys
import time
import zipfile
from pathlib import Path

from aiohttp import web
from scripted_engine import Settings, make_app

TARGET_STEP_MS = 20
DRAFT_STEP_MS = 1
ACCEPTANCE = 0.8
UNUSED_OPTIONS = ("dtype", "max-num-seqs", "max-num-batched-tokens", "num-gpu-blocks-override", "block-size")
UNUSED_OPTIONS += ("swap-space", "seed", "device", "generation-config", "uvicorn-log-level", "revision")
UNUSED_SWITCHES = ("enable-prefix-caching", "async-scheduling", "enforce-eager", "disable-log-requests")
UNUSED_SWITCHES += ("disable-uvicorn-access-log", "trust-remote-code")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="vllm")
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("model")
    parser.add_argument("--host", default="0.0.0.0")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--served-model-name")
    parser.add_argument("--max-model-len", type=int, default=4096)
    parser.add_argument("--tensor-parallel-size", type=int, default=1)
    for name in ("speculative-config", "override-neuron-config", "additional-config"):
        parser.add_argument(f"--{name}", type=json.loads, default={})
    for name in UNUSED_OPTIONS:
        parser.add_argument(f"--{name}")
    for name in UNUSED_SWITCHES:
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction)
    return parser.parse_args()


def log(level, text):
    print(f"{level} {time.strftime('%m-%d %H:%M:%S')} [stand_in.py:1] {text}", flush=True)


def crash(text):
    print(text, flush=True)
    for index in range(20):
        log("INFO", f"Stopping worker {index}")
    sys.exit("RuntimeError: Engine process failed to start. See stack trace for the root cause.")


def crash_if_asked(window):
    text, at_window = os.environ.get("STAND_IN_CRASH"), os.environ.get("STAND_IN_CRASH_AT_WINDOW")
    if window == int(at_window) if at_window else text:
        crash(text or f"RuntimeError: the stand-in cannot run a window of {window}")


def shard_files(folder, neuron_config):
    ranks = range(neuron_config["tp_degree"]) if neuron_config.get("save_sharded_checkpoint") else ()
    return [folder / "weights" / f"tp{rank}_sharded_checkpoint.safetensors" for rank in ranks]


def load_compiled(folder):
    neuron_config = json.loads((folder / "neuron_config.json").read_text())
    try:
        zipfile.ZipFile(folder / "model.pt").close()
    except zipfile.BadZipFile:
        crash(
            "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory"
        )
    for shard in shard_files(folder, neuron_config):
        shard.stat()
    return neuron_config


def compile_into(folder, neuron_config):
    """Pauses between the files, so that a test can interrupt it with only some of them written."""
    pause = float(os.environ.get("STAND_IN_COMPILE_SECONDS", "1")) / 2
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "neuron_config.json").write_text(json.dumps(neuron_config))
    time.sleep(pause)
    with zipfile.ZipFile(folder / "model.pt", "w") as model:
        model.writestr("graph", os.urandom(2**16))
    time.sleep(pause)
    for shard in shard_files(folder, neuron_config):
        shard.parent.mkdir(exist_ok=True)
        shard.write_bytes(os.urandom(2**12))


def load_or_compile(folder, arguments, window):
    """Returns the window that is compiled in: as on Neuron, a folder that loads wins over the flags."""
    try:
        window = load_compiled(folder)["speculation_length"]
        log("INFO", f"Successfully loaded precompiled model artifacts from {folder}")
    except (FileNotFoundError, ValueError) as error:
        log("WARNING", f"Exception: {error}")
        log("WARNING", f"Failed to load the model from {folder}, Recompiling...")
        overrides = arguments.override_neuron_config | arguments.additional_config.get(
            "override_neuron_config", {}
        )
        compile_into(
            folder, {"tp_degree": arguments.tensor_parallel_size, "speculation_length": window} | overrides
        )
    return window


def settings_for(arguments, window, guesses, overrides):
    tokens_per_step = round(sum(ACCEPTANCE**accepted for accepted in range(guesses + 1)))
    fields = {
        "model": arguments.served_model_name or arguments.model,
        "max_model_len": arguments.max_model_len,
        "api_key": os.environ.get("VLLM_API_KEY"),
        "ttft_ms": 2 * TARGET_STEP_MS,
        "token_ms": (TARGET_STEP_MS + DRAFT_STEP_MS * window) / tokens_per_step,
        "tokens_per_chunk": tokens_per_step,
        "reply_tokens": 61,
    }
    return Settings(**fields | overrides | ({} if guesses else {"crashes_on": None}))


def dying_after(seconds):
    def die():
        print("RuntimeError: the stand-in died under traffic", file=sys.stderr, flush=True)
        os._exit(1)

    @web.middleware
    async def doom(request, handler):
        if request.path.endswith("/completions"):
            asyncio.get_running_loop().call_later(seconds, die)
        return await handler(request)

    return doom


async def serve_until_sigterm(settings, host, port, dies_after_seconds):
    """On SIGTERM vLLM 0.9.1 ends its engine first: open streams fall silent, and it awaits their clients."""
    terminated = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminated.set)
    busy = set()

    @web.middleware
    async def track(request, handler):
        client = request.transport.get_extra_info("socket")
        busy.add(client)
        try:
            return await handler(request)
        finally:
            busy.discard(client)

    app = make_app(settings)
    app.middlewares.append(track)
    if dies_after_seconds is not None:
        app.middlewares.append(dying_after(dies_after_seconds))
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    site = web.TCPSite(runner, host, port)
    await site.start()
    print("INFO:     Application startup complete.", flush=True)
    await terminated.wait()
    log("INFO", "Shutting down FastAPI HTTP server.")
    await site.stop()
    for client in busy:
        if client.fileno() >= 0:
            select.select([client], [], [])  # blocking the event loop is what silences the streams
    os._exit(0)


def main():
    time.sleep(float(os.environ.get("STAND_IN_IMPORT_SECONDS", "0")))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = parse_arguments()
    window = arguments.speculative_config.get("num_speculative_tokens", 0)
    for folder in filter(None, [arguments.model, arguments.speculative_config.get("model")]):
        config = json.loads(Path(folder, "config.json").read_text())
        log("INFO", f"Found a model of type {config.get('model_type')} in {folder}")
    crash_if_asked(window)
    if artifacts := os.environ.get("NEURON_COMPILED_ARTIFACTS"):
        window = load_or_compile(Path(artifacts), arguments, window)
        guesses = max(window - 1, 0)
    else:
        time.sleep(float(os.environ.get("STAND_IN_COMPILE_SECONDS", "0")))
        guesses = window
    overrides = json.loads(os.environ.get("STAND_IN_SETTINGS", "{}"))
    dies_after_seconds = overrides.pop("dies_after_seconds", None)
    settings = settings_for(arguments, window, guesses, overrides)
    asyncio.run(serve_until_sigterm(settings, arguments.host, arguments.port, dies_after_seconds))


if __name__ == "__main__":
    main()
