"""The reconciler of a SpeculativeBenchmark runs its Job, and stores the result."""
