from differential.draw import weight


def _value(draw):
    """Mostly short, or no hash would stay packed."""
    return draw.one_of(draw.member, draw.integer, draw.double, draw.value)()


def _pairs(draw):
    return draw.several(lambda: [draw.member(), _value(draw)])


def _clause(items):
    return ["FIELDS", len(items), items]


def _fields(draw):
    return _clause(draw.several(draw.member))


def _in_any_order(draw, *parts):
    return draw.sample(parts, len(parts))


@weight(5)
def set_fields(draw):
    return [draw.one_of("HSET", "HSET", "HMSET"), draw.key(), _pairs(draw)]


@weight(0.1)
def set_enough_to_change_the_encoding(draw):
    return ["HSET", draw.key(), [[f"f{n}", n] for n in range(draw.one_of(100, 508))]]


def set_if_absent(draw):
    return ["HSETNX", draw.key(), draw.member(), _value(draw)]


@weight(2)
def count(draw):
    if draw.chance(0.5):
        return ["HINCRBY", draw.key(), draw.member(), draw.integer()]
    return ["HINCRBYFLOAT", draw.key(), draw.member(), draw.double()]


@weight(2)
def delete(draw):
    if draw.chance(0.5):
        return ["HDEL", draw.key(), draw.several(draw.member)]
    return ["HGETDEL", draw.key(), _fields(draw)]


@weight(2)
def read_field(draw):
    return [draw.one_of("HGET", "HEXISTS", "HSTRLEN"), draw.key(), draw.member()]


def read_fields(draw):
    return ["HMGET", draw.key(), draw.several(draw.member)]


@weight(2)
def read_all(draw):
    return [draw.one_of("HLEN", "HGETALL", "HKEYS", "HVALS"), draw.key()]


def pick(draw):
    count_and_option = draw.maybe(draw.count(), draw.maybe("WITHVALUES"), probability=0.7)
    return ["HRANDFIELD", draw.key(), count_and_option]


def scan(draw):
    options = [draw.maybe("MATCH", draw.pattern()), draw.maybe("NOVALUES")]
    return ["HSCAN", draw.key(), 0, options, "COUNT", 100_000]


@weight(3)
def expire(draw):
    command, time = draw.one_of(
        ("HEXPIRE", draw.seconds),
        ("HPEXPIRE", draw.milliseconds),
        ("HEXPIREAT", draw.unix_seconds),
        ("HPEXPIREAT", draw.unix_milliseconds),
    )
    conditions = [draw.maybe(draw.one_of("NX", "XX", "GT", "LT")) for _ in range(2)]
    return [command, draw.key(), time(), _in_any_order(draw, *conditions, _fields(draw))]


@weight(2)
def read_or_remove_deadlines(draw):
    command = draw.one_of("HTTL", "HPTTL", "HEXPIRETIME", "HPEXPIRETIME", "HPERSIST", "HPERSIST")
    return [command, draw.key(), _fields(draw)]


@weight(2)
def get_with_deadline(draw):
    option = draw.one_of(None, "PERSIST", draw.deadline_option(), draw.deadline_option())
    return ["HGETEX", draw.key(), _in_any_order(draw, option, _fields(draw))]


@weight(2)
def set_with_deadline(draw):
    option = draw.one_of(None, "KEEPTTL", draw.deadline_option(), draw.deadline_option())
    condition = draw.maybe(draw.one_of("FNX", "FXX"))
    return ["HSETEX", draw.key(), _in_any_order(draw, option, condition, _clause(_pairs(draw)))]
