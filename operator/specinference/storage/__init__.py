"""Bytes to and from the Hugging Face hub, S3 and folders."""
