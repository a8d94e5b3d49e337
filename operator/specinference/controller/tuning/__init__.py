"""The reconciler of SpeculativeTuning."""
