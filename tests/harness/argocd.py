"""Runs the health checks that our patch installs as ArgoCD would: in Lua 5.1, with few libraries."""

from pathlib import Path

import yaml
from lupa.lua51 import LuaRuntime

EXAMPLES = Path(__file__).parents[2] / "examples" / "argocd"

# Methods such as `text:find()` would still reach the string library, through the metatable of strings.
_WITHHOLD = 'getmetatable("").__index = nil; string, math, io, os, debug, coroutine, python = nil'


def health_of(obj):
    """The status and the message that ArgoCD would show for a resource."""
    patch = yaml.safe_load((EXAMPLES / "argocd-cm-patch.yaml").read_text())
    group = obj["apiVersion"].partition("/")[0]
    return run_check(patch["data"][f"resource.customizations.health.{group}_{obj['kind']}"], obj)


def run_check(script, obj):
    lua = LuaRuntime()
    lua.globals().obj = lua.table_from(obj, recursive=True)
    lua.execute(_WITHHOLD)
    health = lua.execute(script)
    return health.status, health.message or ""
