"""Finds the best draft and window in few trials: what each should gain, and which one to try next. Pure."""
