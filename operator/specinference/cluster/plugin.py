"""Runs a kubeconfig's credential plugin, such as `aws eks get-token`, as kubectl does.

Neither of the library's runners will do. Both hide the plugin's standard error, where it asks for a code or
shows a login's address: the asynchronous one always, and the other when our output is piped. Neither ends a
plugin that we have stopped waiting for, and a thread that runs one keeps the command from exiting.
"""

import asyncio
import base64
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

from specinference.api.base import Manifest
from specinference.api.errors import InputError

_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
_PEM_FIELDS = {"clientCertificateData": "client-certificate-data", "clientKeyData": "client-key-data"}


async def run_plugin(plugin: Manifest, folder: Path, cluster: Manifest, authority: str | None) -> Manifest:
    """Runs a credential plugin, and returns its answer as the fields of a kubeconfig's user.

    `folder` holds the kubeconfig that names it.
    """
    name = plugin["command"]
    is_interactive = plugin.get("interactiveMode") != "Never" and bool(sys.stdin and sys.stdin.isatty())
    spec: Manifest = {"interactive": is_interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster, authority)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {variable["name"]: variable["value"] for variable in plugin.get("env") or ()}
    try:
        process = await asyncio.create_subprocess_exec(
            folder.absolute() / name if os.sep in name else name,
            *plugin.get("args") or (),
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if is_interactive else DEVNULL,
            stdout=PIPE,
        )
    except OSError as error:
        hint = " ".join((plugin.get("installHint") or "Install it.").split())
        raise InputError(f"the kubeconfig's plugin {name} cannot be run: {error.strerror}. {hint}") from None
    try:
        reply, _ = await process.communicate()
    finally:
        if process.returncode is None:  # we have stopped waiting
            process.kill()
            await process.wait()
    if process.returncode == 0 and (user := _user_in(reply)):
        return user
    raise InputError(f"the kubeconfig's plugin {name} gave no credentials. Log in, and try again.")


def _cluster_info(cluster: Manifest, authority: str | None) -> Manifest:
    info = {field: cluster[field] for field in _CLUSTER_FIELDS if field in cluster}
    if authority:
        info["certificate-authority-data"] = base64.b64encode(Path(authority).read_bytes()).decode()
    for extension in cluster.get("extensions") or ():
        if extension["name"] == _CLUSTER_EXTENSION:
            info["config"] = extension["extension"]
    return info


def _user_in(reply: bytes) -> Manifest:
    """Returns the credentials in a plugin's reply: a token, a certificate with its key, or both."""
    try:
        status = json.loads(reply)["status"]
        user = {"token": status["token"]} if status.get("token") else {}
        for field, name in _PEM_FIELDS.items():
            if status.get(field):
                user[name] = base64.b64encode(status[field].encode()).decode()
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
    return user
