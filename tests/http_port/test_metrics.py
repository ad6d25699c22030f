"""/metrics, its alert rules, and /healthz."""

import re
import subprocess
from pathlib import Path

import pytest

from http_port.web import read_to_end
from support.generated_docs import assert_current
from support.paths import ROOT
from support.server import free_port
from support.waiting import wait_until

PROMTOOL = ROOT / "build/prometheus/usr/bin/promtool"
RULES = ROOT / "packaging/keybell.rules.yml"
RULES_TEST = Path(__file__).with_name("rules_test.yml")
FEED = 'db="0",feed="a:\\"é\\\\%25%0A"'


@pytest.fixture
def used(start_web):
    """A primary on which every metric has a sample, and its replica."""
    web = start_web("--repl-diskless-sync-delay", 0, "--shutdown-timeout", 0)
    name = 'a:"é\\%\n'
    web.client("FEED.CREATE", name, "GROUP", b"g\xff", "GROUP", "g%FF")
    web.client("SET", "brief", 1, "PX", 1)
    wait_until(lambda: web.client.info("stats")["expired_keys"] == "1")
    web.client("SET", "k", "v", "EX", 1000)
    web.client.call("INCR", "k")
    web.client("XREADGROUP", "GROUP", b"g\xff", "c", "COUNT", 2, "STREAMS", name, ">")
    replica = start_web("--replicaof", *web.server.address)
    assert web.client("WAIT", 1, 0) == 1
    wait_until(lambda: replica.metrics()["primary_link_up"] == 1)
    wait_until(lambda: any(name.startswith("replica_lag") for name in web.metrics()))
    return web, replica


def families(text):
    return re.findall(r"^# HELP keybell_(\S+) (.*)\n# TYPE \S+ (\S+)$", text, re.M)


def test_metrics_tell_what_was_done(used):
    metrics = used[0].metrics()
    expected = {
        'commands_total{command="set"}': 2,
        'commands_failed_total{command="incr"}': 1,
        'errors_total{code="ERR"}': 1,
        'key_events_total{event="expired"}': 1,
        'keys_with_deadline{db="0"}': 1,
        'expiry_lateness_seconds_bucket{le="60"}': 1,
        'health{state="ready"}': 1,
        "log_write_failing": 0,
        "replicas": 1,
        "is_replica": 0,
        f"feed_records_made_total{{{FEED}}}": 5,
        f"feed_lag_records{{{FEED}}}": 5,
        f'group_lag_records{{{FEED},group="g%FF"}}': 3,
        f'group_pending_records{{{FEED},group="g%FF"}}': 2,
        f'group_lag_records{{{FEED},group="g%25FF"}}': 5,
    }
    assert {name: metrics.get(name) for name in expected} == expected
    info = used[0].client.info("server", "commandstats")
    age = metrics[f"feed_oldest_unacknowledged_seconds{{{FEED}}}"]
    assert 0 < age <= int(info["uptime_in_seconds"]) + 1
    micros = int(re.search(r"usec=(\d+)", info["cmdstat_feed.create"])[1])
    seconds = metrics['commands_duration_seconds_total{command="feed.create"}']
    assert 0 < seconds == pytest.approx(micros / 1e6)
    assert used[1].metrics()["is_replica"] == 1


def test_every_metric_has_a_source_and_the_rules_use_no_other(used):
    sampled = {name.partition("{")[0] for web in used for name in web.metrics()}
    declared = {name for name, _, _ in families(used[0].get("/metrics").text)}
    assert declared - sampled == {"expiry_lateness_seconds"}
    assert set(re.findall(r"keybell_(\w+)", RULES.read_text())) <= sampled


def test_the_list_in_the_docs_is_current(web):
    page = ROOT / "docs" / "http.md"
    head = "| `keybell_`... | type | meaning |\n| --- | --- | --- |\n"
    rows = ["| `{0}` | {2} | {1} |\n".format(*row) for row in families(web.get("/metrics").text)]
    current = page.read_text().partition(head)[0] + head + "".join(rows)
    assert_current(page, current)


def test_promtool_accepts_the_metrics_and_the_rules(with_all, used):
    for web in used:
        text = web.get("/metrics").text
        subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True, check=True)
    subprocess.run([PROMTOOL, "check", "rules", RULES], check=True)
    subprocess.run([PROMTOOL, "test", "rules", RULES_TEST], check=True)


@pytest.mark.limit("feeds and groups in `/metrics`")
def test_the_feeds_in_a_scrape_are_bounded_and_the_worst_come_first(web):
    web.client.pipeline([["FEED.CREATE", f"{n:01000}", "MATCH", "no"] for n in range(1200)])
    web.client("FEED.CREATE", "last", "GROUP", "g")
    web.client("SET", "k", "v")
    metrics = web.metrics()
    listed = sum(name.startswith("feed_full") for name in metrics)
    assert 1000 < listed == 1201 - metrics["unlisted_feeds_and_groups"] < 1201
    assert metrics['group_lag_records{db="0",feed="last",group="g"}'] == 1


def test_a_long_scrape_is_whole_and_the_next_answer_follows_it(web):
    web.client.pipeline([["FEED.CREATE", n, "GROUP", "a", "GROUP", "b"] for n in range(1000)])
    link = web.raw(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n")
    head, _, rest = read_to_end(link).partition(b"\r\n\r\n")
    size = int(re.search(rb"Content-Length: (\d+)", head)[1])
    assert rest[:size].endswith(b"keybell_unlisted_feeds_and_groups 0\n")
    assert rest[size:].startswith(b"HTTP/1.1 200")
    assert rest.count(b"\nkeybell_feed_") == 9000 and rest.count(b"\nkeybell_group_") == 6000


def health(web):
    answer = web.get("/healthz")
    return answer.status, answer.text.strip()


def test_while_data_loads_probes_say_so_and_streams_wait(start_web, slow_disk, tmp_path):
    slow_disk.write_long_log(tmp_path)
    flags = ["--dir", tmp_path, "--appendonly", "no", "--save", ""]
    web = start_web(*flags, env=slow_disk.environment, await_data=False)
    assert health(web) == (503, "loading")
    assert web.metrics()['health{state="loading"}'] == 1
    events = web.events("/feeds/f/events")
    slow_disk.speed_up()
    assert [event.name for event in events] == ["end"]
    assert health(web) == (200, "ready")


def test_a_failing_disk_shows(web):
    (web.server.directory / "dump.rdb").mkdir()
    web.client.call("SAVE")
    assert health(web) == (503, "disk-failing") and web.metrics()["snapshot_failing"] == 1
    (web.server.directory / "dump.rdb").rmdir()
    web.client("SAVE")
    assert health(web) == (200, "ready")


def test_a_replica_that_refuses_reads_is_stale(web):
    web.client("REPLICAOF", "127.0.0.1", free_port())
    assert health(web) == (200, "ready")
    web.client("CONFIG", "SET", "replica-serve-stale-data", "no")
    assert health(web) == (503, "stale")
