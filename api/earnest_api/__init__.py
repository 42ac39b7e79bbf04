"""The HTTP API: authenticate, call one function, answer."""
