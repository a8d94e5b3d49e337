"""Builds vLLM for CPU from its source package, since the published wheel is for CUDA.

Each stage is a cache entry of its own, so that a change to a late one does not repeat the compile.
Raise a stage's `recipe` number when an edit changes what it makes.
"""

import os
import re
import shutil
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path

from tests.harness import cache, prefixes, tools
from tests.harness.steps import HarnessError, run

VERSION = "0.9.1"
CONDA = ("python=3.11", "pytorch ==2.7.0 cpu_mkl*", "torchvision 0.22.* cpu*", "numpy<2.3", "libnuma", "pip")
EXTRAS = (
    "numba==0.61.2",
    "setuptools>=77,<80",
    "setuptools-scm",
    "cmake>=3.26,<4",
    "ninja",
    "wheel",
    "jinja2",
)
CONSTRAINTS = (
    "torch==2.7.0",
    "transformers==4.52.4",
    "numpy<2.3",
    "fastapi==0.115.12",
    "prometheus-fastapi-instrumentator==7.1.0",
    "openai==1.86.0",
    "pydantic<2.12",
)
# The AVX-512 kernels would clone oneDNN during the build, and would tie the wheel to such a CPU.
BUILD_ENV = {"VLLM_TARGET_DEVICE": "cpu", "VLLM_CPU_DISABLE_AVX512": "true", "CMAKE_BUILD_TYPE": "Release"}

PLUGIN = Path(__file__).parents[2] / "images/vllm-cpu/packed_linear.py"

DEPENDENCY_INPUTS = {"recipe": 1, "vllm": VERSION, "conda": CONDA, "pip": EXTRAS, "constraints": CONSTRAINTS}
WHEEL_INPUTS = {"recipe": 1, "vllm": VERSION, "conda": CONDA, "env": BUILD_ENV}

# Finds its own Python, so that the prefix works wherever it is copied.
LAUNCHER = """#!/bin/sh
exec "$(dirname "$(readlink -f "$0")")/python" -sP -m vllm.entrypoints.cli.main "$@"
"""


def prefix():
    """A folder with `bin/vllm` and `bin/python`, without the build tools."""
    inputs = {
        "recipe": 1,
        "dependencies": DEPENDENCY_INPUTS,
        "wheel": WHEEL_INPUTS,
        "plugin": PLUGIN.read_text(),
    }
    return cache.entry("vllm", inputs, f"preparing vLLM {VERSION} for CPU", _assemble)


def source():
    return cache.entry("vllm-source", VERSION, f"downloading the source of vLLM {VERSION}", _download_source)


def dependencies():
    description = "installing PyTorch and vLLM's other dependencies (a minute or more)"
    return cache.entry("vllm-dependencies", DEPENDENCY_INPUTS, description, _install_dependencies)


def wheel():
    folder = cache.entry("vllm-wheel", WHEEL_INPUTS, "compiling vLLM for CPU (2 minutes or more)", _compile)
    return next(folder.glob("*.whl"))


def _download_source(folder):
    # `pip download` would build the package against a CUDA torch, so pip is asked only for the link.
    listing = run(sys.executable, "-m", "pip", "index", "versions", "vllm", "--no-binary=vllm", "-vv").stdout
    link = re.search(rf"Found link (\S+/vllm-{re.escape(VERSION)}\.tar\.gz)", listing)
    if not link:
        raise HarnessError(f"pip's index does not list vllm-{VERSION}.tar.gz; see `pip config list`")
    with urllib.request.urlopen(link[1], timeout=300) as reply, tempfile.NamedTemporaryFile() as archive:
        shutil.copyfileobj(reply, archive)
        archive.flush()
        # The tarfile module of Debian 12's Python cannot yet keep an archive within its folder.
        run("tar", "--extract", "--no-same-owner", f"--file={archive.name}", f"--directory={folder}")


def _install_dependencies(prefix):
    requirements = source() / f"vllm-{VERSION}" / "requirements" / "common.txt"
    tools.install_conda(prefix, CONDA)
    constraints = prefix / "constraints.txt"
    constraints.write_text("\n".join(CONSTRAINTS))
    _pip(prefix, "install", "--requirement", requirements, "--constraint", constraints, *EXTRAS)
    _pip(prefix, "uninstall", "--yes", "triton")  # 0.9 GB for GPUs, which breaks speculation on a CPU


def _compile(folder):
    if not shutil.which("g++"):
        tools.require_debian("g++")
    prefix = dependencies()
    env = BUILD_ENV | {
        "MAX_JOBS": str(len(os.sched_getaffinity(0))),
        "CXXFLAGS": f"-idirafter {prefix}/include",  # for libnuma, as is the next
        "LIBRARY_PATH": f"{prefix}/lib",
    }
    with tempfile.TemporaryDirectory() as scratch:
        tree = shutil.copytree(source() / f"vllm-{VERSION}", Path(scratch) / "vllm")
        _pip(prefix, "wheel", "--no-build-isolation", "--no-deps", "--wheel-dir", folder, tree, **env)


def _assemble(folder):
    built = wheel()  # first, so that a missing compiler is named before gigabytes are downloaded
    prefixes.link_trimmed(dependencies(), folder)
    site_packages = next(folder.glob("lib/python3.??/site-packages"))
    with zipfile.ZipFile(built) as archive:
        archive.extractall(site_packages)
    _install_plugin(site_packages)
    (folder / "bin/vllm").write_text(LAUNCHER)
    (folder / "bin/vllm").chmod(0o755)
    prefixes.compile_bytecode(folder)


def _install_plugin(site_packages):
    name, about = PLUGIN.stem, site_packages / f"{PLUGIN.stem}-1.dist-info"
    shutil.copy(PLUGIN, site_packages)
    about.mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[vllm.general_plugins]\n{name} = {name}:register\n")


def _pip(prefix, *args, **env):
    path = f"{prefix}/bin:{os.environ['PATH']}"
    run(prefix / "bin/python", "-I", "-m", "pip", *args, env=os.environ | {"PATH": path} | env)
