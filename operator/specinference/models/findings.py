"""The two kinds of thing that a check can say."""

from specinference.api.job_reasons import JobReason
from specinference.api.jobs import Finding


def error(reason: JobReason, message: str) -> Finding:
    """Returns a finding which says that the engine would not start, or would be wrong."""
    return Finding(severity="Error", reason=reason, message=message)


def warning(reason: JobReason, message: str) -> Finding:
    return Finding(severity="Warning", reason=reason, message=message)
