import functools
import random
import time

import redis

from persistence.folders import await_saving
from support.order_job import OrderJob


def test_each_unpaid_order_is_cancelled_once_whatever_is_killed(start_server, socket_path):
    server = start_server("--unixsocket", socket_path)
    connect = functools.partial(redis.from_url, f"unix://{socket_path}", decode_responses=True)
    draw = random.Random(1)

    def kill_the_server():
        server.kill()
        time.sleep(draw.uniform(0.1, 1))  # orders live for up to 2 s
        server.start()

    def kill_it_while_it_rewrites_the_log():
        server.connect().call("BGREWRITEAOF")
        kill_the_server()

    def kill_it_after_a_rewrite():
        client = server.connect()
        client.call("BGREWRITEAOF")
        await_saving(client)
        kill_the_server()

    with OrderJob(connect, seed=1) as job:
        rewrites = [kill_it_while_it_rewrites_the_log, kill_it_after_a_rewrite]
        job.run([job.kill_a_worker] * 12 + [kill_the_server] * 3 + rewrites)
        job.check()
