"""The layout rules of docs/architecture.md."""

import re
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src"
LAYERS = ["base", "resp", "types", "rdb", "keyspace", "engine", "commands", "events"]
LAYERS += ["feeds", "script", "storage", "net", "replication", "http", "cluster", "app"]
SYSTEM_HEADERS = r"uv\.h|fcntl\.h|fstream|filesystem|cstdio|sys/socket\.h"


def includes():
    for path in SOURCE.rglob("*.*"):
        layer = path.relative_to(SOURCE).parts[0]
        for header in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE):
            yield path.relative_to(SOURCE), layer, header


def test_every_folder_is_a_layer():
    assert {path.name for path in SOURCE.iterdir()} <= set(LAYERS)


def test_a_layer_includes_only_those_before_it():
    upward = [
        f"{path} includes {header}"
        for path, layer, header in includes()
        if header.split("/")[0] in LAYERS[LAYERS.index(layer) + 1 :]
    ]
    assert upward == []


def test_the_engine_does_no_io():
    without_io = LAYERS[LAYERS.index("resp") : LAYERS.index("net")]
    offenders = [
        f"{path} includes {header}"
        for path, layer, header in includes()
        if layer in without_io and re.fullmatch(SYSTEM_HEADERS, header)
    ]
    assert offenders == []
