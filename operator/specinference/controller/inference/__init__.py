"""The converge step of a SpeculativeInference: preflight, rollout, children and status."""
