"""Servers with http-port on."""

import pytest

from http_port.web import Web
from support.server import free_port


@pytest.fixture
def start_web(start_server):
    """As `start_server`, but gives a Web."""
    started = []

    def start(*flags, **options):
        port = free_port()
        started.append(Web(start_server("--http-port", port, *flags, **options), port))
        return started[-1]

    yield start
    for web in started:
        web.opened.close()


@pytest.fixture
def web(start_web):
    return start_web()
