"""A disk on which a test says when a sync or the loading of data ends."""

import contextlib
from pathlib import Path

from support.preload import preloading
from support.resp import encode

# A server reads 128 kB at a time, so this many steps take it 25 s of slow reads.
LOG_STEPS = 500


class SlowDisk:
    """For servers that are started with `env=environment`."""

    def __init__(self, folder):
        self._folder = folder
        source = Path(__file__).with_suffix(".c")
        self.environment = preloading(source, folder) | {"SLOW_DISK": str(folder)}

    @contextlib.contextmanager
    def holding_syncs(self):
        (self._folder / "hold-syncs").touch()
        try:
            yield
        finally:
            (self._folder / "hold-syncs").unlink()

    def write_long_log(self, data_folder):
        """It sets "pad" and counts "steps", and keeps a server loading until `speed_up`."""
        step = encode(["SET", "pad", bytes(2**17)]) + encode(["INCR", "steps"])
        (data_folder / "appendonly.aof").write_bytes(step * LOG_STEPS)
        self.slow_down()

    def slow_down(self):
        (self._folder / "slow-reads").touch()

    def speed_up(self):
        (self._folder / "slow-reads").unlink()
