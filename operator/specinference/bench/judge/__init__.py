"""This package turns what was measured into verdicts. All of it is pure."""
