"""Replacing a function of the C library in a server."""

import os
import subprocess


def preloading(source, folder):
    """An environment that preloads a C file, which is built in the folder."""
    library = folder / f"{source.stem}.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    return os.environ | {"LD_PRELOAD": str(library)}
