"""The searches, as pure functions of a list and an oracle."""
