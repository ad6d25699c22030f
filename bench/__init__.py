"""Measures Keybell beside Redis and Valkey. docs/performance.md gives the method."""
