from differential.draw import Together, weight


@weight(3)
def create(draw):
    return ["SET", draw.key(), draw.value(), draw.maybe(draw.deadline_option())]


def delete(draw):
    return [draw.one_of("DEL", "UNLINK"), draw.several(draw.key, 2)]


def count_keys(draw):
    return [draw.one_of("EXISTS", "TOUCH"), draw.several(draw.key)]


@weight(3)
def describe(draw):
    return [draw.one_of("TYPE", "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"), draw.key()]


@weight(4)
def expire(draw):
    command, deadline = draw.one_of(
        ("EXPIRE", draw.seconds),
        ("PEXPIRE", draw.milliseconds),
        ("EXPIREAT", draw.unix_seconds),
        ("PEXPIREAT", draw.unix_milliseconds),
    )
    conditions = draw.sample(["NX", "XX", "GT", "LT"], draw.one_of(0, 0, 1, 1, 2))
    return [command, draw.key(), deadline(), conditions]


def persist(draw):
    return ["PERSIST", draw.key()]


@weight(2)
def rename(draw):
    return [draw.one_of("RENAME", "RENAMENX"), draw.key(), draw.key()]


@weight(2)
def copy(draw):
    options = [draw.maybe("DB", draw.database()), draw.maybe("REPLACE", probability=0.5)]
    return ["COPY", draw.key(), draw.key(), options]


def move(draw):
    return ["MOVE", draw.key(), draw.database()]


def list_keys(draw):
    return draw.one_of(["KEYS", draw.pattern()], ["DBSIZE"], ["RANDOMKEY"])


@weight(0.5)
def scan(draw):
    kind = draw.one_of("string", "list", "hash", "set", "zset", "stream")
    options = [draw.maybe("MATCH", draw.pattern()), draw.maybe("TYPE", kind)]
    # A count above the number of keys finishes the scan in one call.
    return Together(["SCAN", 0, "COUNT", 10_000, options])


@weight(0.2)
def select(draw):
    return ["SELECT", draw.database()]


@weight(0.1)
def swapdb(draw):
    return ["SWAPDB", draw.database(), draw.database()]


@weight(0.03)
def flush(draw):
    return [draw.one_of("FLUSHDB", "FLUSHALL"), draw.one_of(None, "SYNC", "ASYNC")]
