"""Random commands over every type. FEED_SEEDS=200 in the environment runs more seeds."""

import os
from collections import defaultdict

import pytest

from differential import generators
from differential.draw import DATABASES, Draw
from feeds.model import Model, as_model
from persistence.folders import LATER, await_saving, run_all
from support.content import content
from support.feeds import feed_info, whole_feed
from support.resp import encode, to_bytes
from support.workload import run_workload

SEEDS = range(int(os.environ.get("FEED_SEEDS", 3)))
REMARKS = [b"new", b"keymiss", b"overwritten", b"type_changed"]
ROOMY = ["MAXVALUE", "64mb"]
ARCHIVE = 9  # where run_workload copies keys to

BRINGS_A_VALUE = {
    b"SET": [b"set"],
    b"INCREX": [b"incrby", b"incrbyfloat"],
    b"RESTORE": [b"restore"],
}
SETS_A_DEADLINE = b"EXPIRE PEXPIRE EXPIREAT PEXPIREAT GETEX".split()
SETS_FIELD_DEADLINES = b"HEXPIRE HPEXPIRE HEXPIREAT HPEXPIREAT HGETEX HSETEX".split()


def large_values(draw):
    """Commands that take some of the generators' keys past the compact encodings."""

    def each(*words):
        return [word.format(n) for n in range(draw.one_of(130, 700)) for word in words]

    return [
        ["RPUSH", "lists:0", *each("{}", "a")],
        ["RPUSH", "sort:0", *each("{}")],
        ["SADD", "sets:0", *each("{}")],
        ["SADD", "sets:1", "a", "b", *each("m{}", "{}")],
        ["HSET", "hashes:0", "a", 1, *each("f{}", "{}")],
        ["HPEXPIREAT", "hashes:0", LATER, "FIELDS", 2, "a", "f1"],
        ["ZADD", "sorted_sets:0", 1, "a", *each("{}.25", "m{}")],
        ["ZADD", "sorted_sets:1", *each("-{}", "{}")],
        ["SET", "strings:0", draw.randbytes(20_000)],
        ["PFADD", "hyperloglog:0", *range(3000)],
        ["COPY", draw.one_of("sets:1", "hashes:0", "sorted_sets:0", "lists:0"), "k1"],
    ]


def ungenerated(draw, payloads):
    """The writes that no generator makes."""
    deadline = draw.one_of([0], [10**9], [1, "ABSTTL"])
    restore = ["RESTORE", draw.key(), deadline[0], draw.choice(payloads), *deadline[1:]]
    return draw.one_of(
        restore,
        [*restore, "REPLACE"],
        ["BF.RESERVE", draw.key(), 0.01, 10],
        [draw.one_of("BF.ADD", "BF.MADD"), draw.key(), draw.member()],
        ["BF.INSERT", draw.key(), "ITEMS", draw.member()],
    )


def random_commands(client, seed, count):
    draw = Draw(seed)
    draw.group = "keys"
    run_all(client, large_values(draw))
    payloads = [client("DUMP", key) for key in sorted(client("KEYS", "*"))]
    client("FLUSHALL")
    commands = large_values(draw) if seed % 2 else []
    for unit in generators.generate(generators.GROUPS, seed, count):
        commands += [command.words for command in unit]
        if draw.chance(0.03):
            commands.append(ungenerated(draw, payloads))
    return [[to_bytes(word) for word in words] for words in commands]


def create_in(client, databases, *definition):
    for db in databases:
        run_all(client, [["SELECT", db], ["FEED.CREATE", *definition]])


def play(client, commands):
    client.send_raw(b"".join(map(encode, [["SELECT", 0], *commands, ["ECHO", "all played"]])))
    client.read_raw_until(b"all played\r\n")


def notified(subscriber):
    """The events of each database by the step that raised them."""
    events, step = defaultdict(list), None
    subscriber.send("PING")
    while (message := subscriber.read())[0] != b"pong":
        channel, text = message[2:]
        if channel == b"step":
            step = int(text)
        else:
            db, event = channel.removeprefix(b"__keyevent@").split(b"__:")
            events[step, int(db)].append((event, text))
    return events


def recorded(client):
    events = defaultdict(list)
    for db in range(DATABASES):
        client("SELECT", db)
        for record in whole_feed(client, "feed"):
            if record[b"event"] == b"message":
                step = int(record[b"message"])
            else:
                events[step, db].append((record[b"event"], record.get(b"key")))
    return events


def allowed_records(words, notifications):
    """The lists of events that a feed may have for a command with these notifications."""
    name = words[0].upper()
    if name in (b"FLUSHDB", b"FLUSHALL"):
        return [[(b"flushdb", None)]]
    if name in BRINGS_A_VALUE:
        key = words[1]
        misses = [each for each in notifications if each == (b"keymiss", key)]
        overdue = [[*misses, (event, key), (b"expired", key)] for event in BRINGS_A_VALUE[name]]
        if notifications == [*misses, (b"del", key)]:
            return overdue
        if notifications == misses:
            return [misses, *overdue]
    renamed = {b"del": b"expired"} if name in SETS_A_DEADLINE else {}
    renamed |= {b"hdel": b"hexpired"} if name in SETS_FIELD_DEADLINES else {}
    return [[(renamed.get(event, event), key) for event, key in notifications]]


@pytest.mark.parametrize("seed", SEEDS)
def test_events_are_the_notifications_but_for_past_deadlines_and_flushes(start_server, seed):
    server = start_server("--notify-keyspace-events", "EAnmoc")
    client, subscriber = server.connect(), server.connect()
    commands = random_commands(client, seed, 2500)
    client("FEED.CREATE", "feed")
    names = feed_info(client, "feed")["event"] + REMARKS
    events = [word for name in names for word in ("EVENT", name)]
    create_in(client, range(DATABASES), "feed", "MATCH", "*", "CHANNEL", "step", *events, "REPLACE")
    subscriber("PSUBSCRIBE", "__keyevent@*")
    subscriber("PSUBSCRIBE", "step")

    steps = [(["PUBLISH", "step", step], words) for step, words in enumerate(commands)]
    play(client, [words for pair in steps for words in pair])

    notifications, records = notified(subscriber), recorded(client)
    assert len({event for each in records.values() for event, _ in each}) > 35
    for step, db in sorted(notifications.keys() | records.keys()):
        words, heard = commands[step], notifications[step, db]
        assert records[step, db] in allowed_records(words, heard), (words, heard)


def check_rebuilt(server, databases):
    stored = {place: value for place, value in content(server).items() if place[1] != b"feed"}
    client = server.connect()
    for db in databases:
        client("SELECT", db)
        model = Model()
        for record in whole_feed(client, "feed"):
            try:
                model.apply(record)
            except AssertionError as error:
                raise AssertionError(f"database {db}: {record!r:.2000}") from error
        assert model.keys == as_model(stored, db)


@pytest.mark.parametrize("seed", SEEDS)
def test_values_rebuild_the_data(server, client, seed):
    commands = random_commands(client, seed, 2500)
    create_in(client, range(DATABASES), "feed", "VALUES", "BOTH", *ROOMY)
    play(client, commands)
    check_rebuilt(server, range(DATABASES))


@pytest.mark.parametrize("seed", SEEDS)
def test_values_rebuild_the_data_with_real_expiry_and_blocked_clients(server, client, seed):
    databases = [*range(DATABASES), ARCHIVE]
    create_in(client, databases, "feed", "VALUES", "BOTH", *ROOMY)
    play(client, large_values(Draw(seed)) if seed % 2 else [])
    run_workload(server, generators.GROUPS, seed, rounds=6)
    check_rebuilt(server, databases)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_choice_of_values_gives_its_part_of_both(client, seed):
    commands = random_commands(client, seed, 1000)
    hidden = {"BOTH": [], "NEW": [b"old"], "OLD": [b"value"], "none": [b"old", b"value"]}
    for name in hidden:
        client("FEED.CREATE", name, *ROOMY, *([] if name == "none" else ["VALUES", name]))
    play(client, [words for words in commands if words[0] != b"SELECT"])

    both = whole_feed(client, "BOTH")
    assert len(both) > 100
    for name, labels in hidden.items():
        assert whole_feed(client, name) == [
            {field: text for field, text in record.items() if field.split(b".")[0] not in labels}
            for record in both
        ]


@pytest.mark.parametrize("source", ["log", "rewritten log", "snapshot"])
@pytest.mark.parametrize("seed", SEEDS[::3])
def test_a_restart_keeps_every_record_and_makes_none(start_server, seed, source):
    flags = ["--appendonly", "no", "--feeds-without-log", "yes"] if source == "snapshot" else []
    server = start_server(*flags)
    client = server.connect()
    create_in(client, range(DATABASES), "feed", "VALUES", "BOTH", "GROUP", "readers", *ROOMY)
    play(client, large_values(Draw(seed)))
    run_workload(server, generators.GROUPS, seed, rounds=3)
    if source == "rewritten log":
        client("BGREWRITEAOF")
    run_workload(server, generators.GROUPS, seed + 1, rounds=3)
    await_saving(client)
    held = content(server)

    if source == "snapshot":
        server.stop()
    else:
        server.kill()
    server.start()
    assert content(server) == held
    run_workload(server, generators.GROUPS, seed + 2, rounds=2)
    check_rebuilt(server, range(DATABASES))
