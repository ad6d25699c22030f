"""The benchmark's runner, the sweep's tables and the chart."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support.paths import LOAD, ROOT, program


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done


def bench(*arguments):
    flags = ["--servers", "keybell", "--rounds", 1, "--seconds", 0.002]
    flags += ["--server-binary", program("keybell")]
    flags += ["--load-binary", LOAD]
    return python("-m", "bench", *flags, *arguments).stdout


def rows_of(*arguments):
    return [json.loads(line) for line in bench(*arguments, "--format", "json").splitlines()]


def test_every_command_is_swept_or_excluded_for_a_reason(client):
    script = """
from bench.sweep import cases, server
print(*(line.split()[0] for case in cases.CASES for line, _ in case.cost.round.commands))
print(*server.EXCLUDED.values())
"""
    lines = python("-c", script).stdout.lower().splitlines()
    swept, excluded = (set(line.split()) for line in lines)
    commands = {name.decode() for name in client("COMMAND", "LIST") if b"|" not in name}
    assert commands - swept == excluded


def test_no_two_cases_share_a_name():
    names = bench("--list").splitlines()
    assert len(set(names)) == len(names) > 1000


@pytest.mark.needs_release_build
def test_the_runner_measures_a_row():
    # It runs by the wall clock, and a short stall must not leave it without a request.
    [row] = rows_of("publish", "--seconds", 0.2)
    assert (row["name"], row["failures"]) == ("publish", {})
    assert row["medians"]["keybell"]["figure"] > 0


@pytest.mark.needs_release_build
def test_cases_run_through_each_interface():
    patterns = ["lpush+rpop/queue-1x16B*", "set/string-1x1kB/*", "*/http-10", "restore*/list-1x16B"]
    rows = rows_of(*patterns)
    medians = {row["name"]: row["medians"]["keybell"] for row in rows}
    ways = {name.split("/")[-1] for name in medians}
    assert ways >= {"notify", "zipf", "resp3", "unix", "tls", "multi", "lua", "unpipelined-tls"}
    assert all(median["figure"] > 0 for median in medians.values())
    assert medians["lpush+rpop/queue-1x16B/notify"]["messages"] == 2
    assert medians["set/feed-1x16B/http-10"]["messages"] == 10


@pytest.mark.needs_release_build
def test_the_report_puts_losses_first_and_names_them(tmp_path):
    costs = {"ping/server-1x16B": 1e9, "time/server-1x16B": 1e-3}
    rows = [{"name": name, "samples": {"redis": [{"figure": ns}]}} for name, ns in costs.items()]
    (tmp_path / "peers").write_text("\n".join(map(json.dumps, rows)))
    lines = bench(*costs, "--peers-from", tmp_path / "peers").splitlines()
    assert [line.split()[0] for line in lines[1:3]] == [*reversed(costs)]
    assert lines[-2].startswith("Geometric mean of the 2 pipelined small cases")
    assert lines[-1] == "More than 5% slower than the better peer: time/server-1x16B."


def test_the_chart_has_a_log_scale_and_shows_losses():
    ratios = {"a<b": 2, "four": 4, "half": 0.5, "none": None, "get/key-1x16B": 0.9}
    rows = "\n".join(json.dumps({"name": name, "ratio": ratio}) for name, ratio in ratios.items())
    svg = ElementTree.fromstring(python("-m", "bench.chart", input=rows).stdout)
    two, four, half = svg.findall("{*}rect")
    width = float(two.get("width"))
    assert float(four.get("width")) == pytest.approx(2 * width, abs=0.3)
    assert float(half.get("x")) == pytest.approx(float(two.get("x")) - width, abs=0.3)
    assert svg.find("{*}circle").get("fill") == half.get("fill") != two.get("fill")
    assert "a<b" in [text.text for text in svg.findall("{*}text")]
