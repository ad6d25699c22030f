"""Parts of the manual that are made from the server's tables."""

import os


def assert_current(page, text):
    """Fails unless the page is `text`. With UPDATE_DOCS set, it makes it so."""
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(text)
    assert page.read_text() == text, f"UPDATE_DOCS=1 ./dev test brings {page.name} up to date"
