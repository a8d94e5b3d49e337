"""Renders the Helm chart, with no cluster."""

import json
import os
from pathlib import Path

import yaml

from tests.harness import tools
from tests.harness.steps import run

CHART = Path(__file__).parents[2] / "charts" / "specinference"

EVERY_SWITCH = {
    "networkPolicy": {"enabled": True},
    "monitoring": {
        name: {"enabled": True}
        for name in ("podMonitor", "alerts", "grafanaDashboard", "cloudWatchDashboard")
    },
}


def template(values=None, *flags, release="specinference", namespace="specinference", chart=CHART):
    command = (tools.binary("helm"), "template", release, chart, f"--namespace={namespace}", "--values=-")
    env = os.environ | {"KUBECONFIG": os.devnull}
    return run(*command, "--kube-version=1.34.3", *flags, stdin=json.dumps(values or {}), env=env).stdout


def rendered(kind, values=None, *flags, **names):
    documents = yaml.load_all(template(values, *flags, **names), yaml.CSafeLoader)
    return [document for document in documents if document and document["kind"] == kind]
