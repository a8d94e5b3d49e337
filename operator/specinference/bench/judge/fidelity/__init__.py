"""This package finds out whether both arms give the same answers. docs/fidelity.md has the method.

`answers` keeps what matters of each pair of replies. `structure`, `scoring` and `divergence` are one check
each, and `assessment` joins them.
"""
