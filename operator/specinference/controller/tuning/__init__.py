"""The reconciler of a SpeculativeTuning replays the drafts, and then runs one trial at a time."""
