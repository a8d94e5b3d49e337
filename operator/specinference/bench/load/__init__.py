"""This package puts load on a server: it streams replies, and watches the engine meanwhile."""
