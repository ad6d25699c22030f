"""The Prometheus exporter for Redis reads true figures."""

import contextlib
import http.client

from support.paths import ROOT
from support.server import free_port
from support.waiting import PATIENCE, wait_until

EXPORTER = ROOT / "build/exporter/usr/bin/prometheus-redis-exporter"


def scrape(port):
    """The samples by name and labels, or None while the exporter is not listening."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    with contextlib.closing(connection), contextlib.suppress(ConnectionRefusedError):
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if line.startswith("redis_"))
        return {name.removeprefix("redis_"): float(value) for name, value in samples}


def test_metrics_match_what_was_done(server, client, start_program):
    client("CONFIG", "SET", "maxmemory", "1gb", "slowlog-log-slower-than", 0)
    client("SET", "session", "v", "EX", 1000)
    client("RPUSH", "jobs", "a", "b", "c")
    client("XADD", "events", "1-1", "f", "v")
    client("XGROUP", "CREATE", "events", "mailers", 0)
    client("XREADGROUP", "GROUP", "mailers", "m1", "STREAMS", "events", ">")
    client("CLIENT", "SETNAME", "shop")
    client("CLIENT", "TRACKING", "on")
    client.pipeline([("STRLEN", "session")] * 7 + [("INCR", "jobs")] * 2)
    client("CONFIG", "SET", "slowlog-log-slower-than", -1)
    server.connect().send("BLPOP", "idle", 0)
    wait_until(lambda: client.info("clients")["blocked_clients"] == "1")

    port = free_port()
    start_program(
        EXPORTER,
        f"-redis.addr=redis://127.0.0.1:{server.port}",
        f"-web.listen-address=127.0.0.1:{port}",
        "-check-keys=job*",
        "-check-streams=events",
        "-export-client-list",
    )
    metrics = wait_until(lambda: scrape(port), "the exporter")
    expected = {
        "up": 1,
        'exporter_last_scrape_error{err=""}': 0,
        "connected_clients": 3,
        "blocked_clients": 1,
        "tracking_clients": 1,
        "tracking_total_keys": 1,
        "connected_slaves": 0,
        "config_maxmemory": 1 << 30,
        "memory_max_bytes": 1 << 30,
        'db_keys{db="db0"}': 3,
        'db_keys_expiring{db="db0"}': 1,
        'commands_total{cmd="strlen"}': 7,
        'commands_failed_calls_total{cmd="incr"}': 2,
        'latency_percentiles_usec_count{cmd="strlen"}': 7,
        'errors_total{err="WRONGTYPE"}': 2,
        'key_size{db="db0",key="jobs"}': 3,
        'stream_length{db="db0",stream="events"}': 1,
        'stream_group_messages_pending{db="db0",group="mailers",stream="events"}': 1,
        "slowlog_length": client("SLOWLOG", "LEN"),
    }
    assert {name: metrics.get(name) for name in expected} == expected
    positive = ["memory_used_bytes", "memory_used_rss_bytes", "slowlog_last_id", "process_id"]
    assert [name for name in positive if not metrics.get(name)] == []
    assert any(n.startswith("connected_clients_details") and 'name="shop"' in n for n in metrics)
    assert any(n.startswith("instance_info") and 'role="master"' in n for n in metrics)
