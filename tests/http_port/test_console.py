"""The console in a real browser. console.js checks its own outcomes."""

import shutil
import subprocess
from pathlib import Path

from support.waiting import PATIENCE


def test_the_console_in_chromium(with_all, start_web):
    web = start_web("--requirepass", "pw")
    script = Path(__file__).with_name("console.js")
    words = ["node", script, web.server.port, web.port, shutil.which("chromium")]
    subprocess.run([str(word) for word in words], check=True, timeout=9 * PATIENCE)
