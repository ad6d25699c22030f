"""Replication, with real processes and both peers."""
