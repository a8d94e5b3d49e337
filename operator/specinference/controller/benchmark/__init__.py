"""Reconciles a SpeculativeBenchmark."""
