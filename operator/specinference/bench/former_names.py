"""This module keeps the modules of `bench` importable under the names that they had in release 0.1.0."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_REPORT = ("report", "report.benchmark", "report.charts", "report.page", "report.scale", "report.tuning")
_FOLDERS = {
    "load": ("arms", "client", "context", "failures", "process", "replies", "servers", "sse", "watch"),
    "judge": ("checks", "evidence", "loops", "overall", "schedule", "statistics", "verdicts"),
    "output": ("figures", "llmperf", "schema", "summary", *_REPORT),
}
_MOVED = {
    f"{__package__}.outputs": f"{__package__}.output.files",
    **{
        f"{__package__}.{name}": f"{__package__}.{folder}.{name}"
        for folder, names in _FOLDERS.items()
        for name in names
    },
}


class _Alias(MetaPathFinder, Loader):
    """An alias answers an import of a former name with the very module that has moved, and loads no other."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_MOVED[module.__name__])


def install() -> None:
    sys.meta_path.insert(0, _Alias())
