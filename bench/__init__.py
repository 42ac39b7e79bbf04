"""Earnest beside its peers, on one server, in one run. docs/performance.md has the method and the figures."""
