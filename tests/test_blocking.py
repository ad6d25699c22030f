"""What only real connections show of blocked clients."""

import pytest

from support.resp import encode
from support.waiting import wait_until


def wait_for_blocked(client, count):
    wait_until(lambda: int(client.info("clients")["blocked_clients"]) == count)


@pytest.mark.parametrize("close_first", [True, False])
def test_a_client_that_goes_as_a_push_arrives_takes_nothing(server, client, close_first):
    worker = server.connect()
    worker.send("BLPOP", "jobs", 0)
    wait_for_blocked(client, 1)

    # The stopped server finds both in one turn of its loop.
    server.pause()
    steps = [worker.close, lambda: client.send("RPUSH", "jobs", "job")]
    for step in steps if close_first else reversed(steps):
        step()
    server.resume()

    assert client.read() == 1
    assert client("LRANGE", "jobs", 0, -1) == [b"job"]
    wait_for_blocked(client, 0)


def test_a_long_pipeline_resumes_after_each_wait(server, client):
    worker = server.connect()
    worker.send_raw((encode(["BLPOP", "jobs", 0]) + encode(["INCR", "done"])) * 2000)
    for first in range(0, 2000, 500):
        wait_for_blocked(client, 1)
        assert client("INCRBY", "done", 0) == first
        client("RPUSH", "jobs", *range(first, first + 500))
        for job in range(first, first + 500):
            assert [worker.read(), worker.read()] == [[b"jobs", b"%d" % job], job + 1]


def test_a_time_out_wakes_an_idle_server_and_the_pipeline_behind_it(client):
    replies = client.pipeline([["BLPOP", "jobs", 0.02], ["BRPOP", "jobs", 0.02], ["PING"]])
    assert replies[2] == "PONG"
    assert client.info("clients")["total_blocking_keys"] == "0"
