"""Feeds, with real processes and stock clients."""
