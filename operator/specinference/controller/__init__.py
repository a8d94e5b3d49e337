"""This is the inside of the running operator. `operator.py` puts it together."""
