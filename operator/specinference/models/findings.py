"""The two kinds of thing that a check can say."""

from specinference.api.jobs import error, warning

__all__ = ["error", "warning"]
