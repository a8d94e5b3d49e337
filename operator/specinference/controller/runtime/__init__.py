"""The machinery of a controller: watches, cache, queues, workers and leader election, for any kind."""
