"""Persistence, with real processes, real files and both peers."""
