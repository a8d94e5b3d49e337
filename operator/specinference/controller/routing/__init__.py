"""The route step, which chooses who is behind the front Service: a pure decision, and one patch."""
