"""The cap on memory and CPU time under which tests go past the rows of docs/limits.md."""

import functools
import re

from support.paths import program

KB = 1 << 10
MB = 1 << 20
MEMORY = 400 * MB
CPU_SECONDS = 20


@functools.cache
def can_be_capped():
    """A sanitizer needs terabytes of address space."""
    return not re.search(rb"__[at]san_init", program("keybell").read_bytes())


def capped(memory=MEMORY):
    """The words to put before a command."""
    return ["prlimit", f"--as={memory}", f"--cpu={CPU_SECONDS}"]
