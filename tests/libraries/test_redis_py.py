"""redis-py's helpers, and the replies that it takes apart."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
import redis.asyncio

from support.waiting import PATIENCE


@pytest.fixture
def connect(server):
    def make(**options):
        options |= {"decode_responses": True, "socket_timeout": PATIENCE}
        return redis.Redis(*server.address, **options)

    return make


def test_locks_and_optimistic_transactions_lose_no_update(connect):
    library = connect()

    def add_watching(pipeline):
        count = int(pipeline.get("watched") or 0)
        pipeline.multi()
        pipeline.set("watched", count + 1)

    def work(_):
        library.transaction(add_watching, "watched")
        with library.lock("lock", timeout=PATIENCE, sleep=0.001) as lock:
            assert lock.extend(1)
            library.set("locked", int(library.get("locked") or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(100)))
    assert library.mget("watched", "locked", "lock") == ["100", "100", None]


def test_scripts_and_functions(connect):
    library = connect()
    double = library.register_script("return cjson.decode(ARGV[1]).n * 2")
    assert double(args=['{"n": 21}'], client=library.pipeline()).execute() == [42]
    code = "redis.register_function('bump', function(k) return redis.call('INCR', k[1]) end)"
    assert library.function_load(f"#!lua name=shop\n{code}") == "shop"
    assert library.fcall("bump", 1, "n") == 1


def test_a_user_is_held_to_its_rules(connect):
    library = connect()
    rules = {"passwords": ["+secret"], "categories": ["+@read"], "keys": ["item:*"]}
    library.acl_setuser("shop", enabled=True, **rules)
    assert "+@read" in library.acl_getuser("shop")["categories"]
    shop = connect(username="shop", password="secret")
    assert shop.get("item:1") is None
    with pytest.raises(redis.exceptions.NoPermissionError):
        shop.get("secret")
    (denial,) = library.acl_log()
    assert (denial["object"], denial["client-info"]["user"]) == ("secret", "shop")
    assert library.client_kill_filter(user="shop") == 1


def test_invalidations_reach_a_subscriber(connect):
    library = connect(single_connection_client=True)
    with connect(client_name="listener").pubsub() as listener:
        listener.subscribe("__redis__:invalidate")
        assert listener.get_message(timeout=PATIENCE)["type"] == "subscribe"
        (listed,) = library.client_list("pubsub")
        library.client_tracking_on(clientid=listed["id"], prefix=["item:"], bcast=True)
        connect().mset({"item:1": "a", "other": "b"})
        assert listener.get_message(timeout=PATIENCE)["data"] == ["item:1"]


def test_the_monitor_and_the_slow_log_show_a_command(connect):
    library = connect(client_name="shop", db=2)
    library.config_set("slowlog-log-slower-than", 0)
    with connect().monitor() as monitor:
        library.set("k", "two words")
        seen = monitor.next_command()
    assert (seen["db"], seen["client_type"], seen["command"]) == (2, "tcp", "SET k two words")
    assert b"SET k two words" in [entry["command"] for entry in library.slowlog_get()]
    assert library.info("commandstats")["cmdstat_set"]["calls"] == 1


def test_asyncio_consumers_share_a_stream(server):
    async def run():
        library = redis.asyncio.Redis(host="127.0.0.1", port=server.port)
        await library.xgroup_create("orders", "g", mkstream=True)
        reads = [library.xreadgroup("g", f"c{i}", {"orders": ">"}, 1, 0) for i in range(5)]
        writes = [library.xadd("orders", {"n": i}) for i in range(5)]
        replies = await asyncio.wait_for(asyncio.gather(*reads, *writes), PATIENCE)
        assert sorted(reply[0][1][0][0] for reply in replies[:5]) == sorted(replies[5:])
        assert (await library.xpending("orders", "g"))["pending"] == 5
        await library.close()

    asyncio.run(run())
