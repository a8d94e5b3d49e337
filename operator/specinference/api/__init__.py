"""The resources, the messages between the operator and its Jobs, and the tables that validate them."""
