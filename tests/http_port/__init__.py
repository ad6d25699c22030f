"""Tests of http-port."""
