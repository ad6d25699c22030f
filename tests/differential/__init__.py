"""Sends the same commands to Keybell and Redis, and compares replies and events."""
