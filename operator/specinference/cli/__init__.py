"""The command line. A command imports what it needs when it runs, so that `--help` is instant."""

from specinference.cli.app import main

__all__ = ["main"]
