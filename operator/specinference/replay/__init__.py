"""Predicts tokens per step without an accelerator: record the baseline's replies, run drafts over them."""
