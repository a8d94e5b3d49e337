"""Real clusters, images and engines on one machine, for the tests and the demo."""
