"""The paired benchmark: prompts, a streaming client, the experiment, its statistics and its report."""
