"""The guard watches whether speculation pays on real traffic, from the sidecars' counters alone."""
