"""The operator: a work queue, one reconciler for each kind, and the wiring to kopf."""
