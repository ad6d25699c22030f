"""Scenarios with unchanged client libraries and the applications built on them."""
