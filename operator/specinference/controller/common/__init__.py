"""What routing and the three reconcilers share: how to read pods, Jobs, variants and stored verdicts."""
