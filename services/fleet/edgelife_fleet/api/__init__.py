"""The HTTP API, and the board that is built on it."""
