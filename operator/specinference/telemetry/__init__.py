"""Reads an engine's metrics, and writes ours to Prometheus and CloudWatch."""
