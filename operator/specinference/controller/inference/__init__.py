"""Reconciles a SpeculativeInference."""
