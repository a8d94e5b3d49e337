"""A model pod without Kubernetes: its folders, its init container, a stand-in engine and its sidecar."""

import json
import sys

from specinference.api.jobs import CompiledModel, FetchPlan
from specinference.models.cache import store_compiled
from specinference.models.fetch import fetch

COMPILED_FILES = [
    "neuron_config.json",
    "model.pt",
    *(f"weights/tp{n}_sharded_checkpoint.safetensors" for n in (0, 1)),
]

# Runs before the code of a container, and makes the folder in argv[2] behave like S3 Mountpoint.
MOUNTPOINT = """
import errno, os, sys
def refuse(event, arguments):
    if not any(str(argument).startswith(sys.argv[2]) for argument in arguments):
        return
    if event in ("os.rename", "os.chmod", "os.chown", "os.link", "os.symlink", "os.utime", "os.truncate"):
        raise OSError(errno.ENOSYS, "Function not implemented")
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and os.path.exists(arguments[0]):
        raise OSError(errno.EPERM, "Operation not permitted")
sys.addaudithook(refuse)
"""
INIT_CONTAINER = "from specinference.cli import main; sys.argv[1:] = ['job', 'fetch', sys.argv[1]]; main()"
SIDECAR = """
from specinference.api.jobs import FetchPlan
from specinference.models.cache import store_compiled
store_compiled(FetchPlan.model_validate_json(sys.argv[1]))
"""


class Pod:
    """Pods of one test share the path of their models, as real ones do: it is part of the cache's key."""

    def __init__(self, root, name, reference, cache, **shape):
        self.name, self.log = name, []
        self.models, self.compiled = root / "pod-models" / "target", root / name / "model"
        compiled = CompiledModel(folder=self.compiled, shape={"tp": "2"} | shape)
        self.plan = FetchPlan(models={self.models: reference}, cache=cache, compiled=compiled)

    def init(self):
        return fetch(self.plan, self.log.append).will_compile

    def compile(self):
        """No two compiles give the same bytes."""
        for name in COMPILED_FILES:
            (self.compiled / name).parent.mkdir(parents=True, exist_ok=True)
            (self.compiled / name).write_text(json.dumps([self.name, name]).ljust(100_000))

    def start(self):
        """Returns the name of the pod whose compile it serves."""
        will_compile = self.init()
        assert self.compiled.exists() != will_compile
        if will_compile:
            self.compile()
        store_compiled(self.plan)
        files = sorted(path for path in self.compiled.rglob("*") if path.is_file())
        contents = [json.loads(path.read_text()) for path in files]
        assert [name for _, name in contents] == sorted(COMPILED_FILES)
        (compiler,) = {compiler for compiler, _ in contents}
        return compiler

    def command(self, *code):
        program = "\n".join(["import sys", *code])
        return [sys.executable, "-c", program, self.plan.model_dump_json(), str(self.plan.cache)]
