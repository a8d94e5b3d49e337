"""This package is the paired benchmark.

`experiment` sends `prompts` to both servers through `load`, `judge` finds the verdict, and `output` shows it.
"""

from specinference.bench import former_names

former_names.install()
