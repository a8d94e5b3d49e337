"""`specinference job fetch`: the init container of a model pod."""

import os
import signal

from specinference.cli.job_output import run_job


def fetch(plan: str) -> None:
    """Bring the models, and a cached compile, to the pod's own disk."""
    from specinference.api.jobs import FetchPlan
    from specinference.models import fetch

    # A container's first process ignores SIGTERM unless it asks for it, and the pod would hold its devices
    # for the whole grace period. Any moment is a safe one to stop.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    run_job(lambda progress: fetch.fetch(FetchPlan.model_validate_json(plan), progress))
