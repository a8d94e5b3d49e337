"""Checks models before they run, brings them to a local folder, and keeps what is slow to make."""
