from differential.draw import weight


def _keys(draw):
    return draw.several(draw.key, 3)


@weight(5)
def add(draw):
    return ["SADD", draw.key(), draw.several(draw.one_of(draw.member, draw.integer), 6)]


@weight(0.3)
def add_enough_to_change_the_encoding(draw):
    prefix, count = draw.one_of(("m", 70), ("m", 127), ("", 126), ("", 510))
    first = draw.randrange(100)
    return ["SADD", draw.key(), [f"{prefix}{n}" for n in range(first, first + count)]]


@weight(2)
def remove(draw):
    return ["SREM", draw.key(), draw.several(draw.one_of(draw.member, draw.integer), 6)]


def move(draw):
    return ["SMOVE", draw.key(), draw.key(), draw.member()]


@weight(2)
def read(draw):
    return [draw.one_of("SCARD", "SMEMBERS"), draw.key()]


@weight(2)
def ask_for_members(draw):
    if draw.chance(0.5):
        return ["SISMEMBER", draw.key(), draw.member()]
    return ["SMISMEMBER", draw.key(), draw.several(draw.member)]


@weight(2)
def combine(draw):
    return [draw.one_of("SINTER", "SUNION", "SDIFF"), _keys(draw)]


@weight(2)
def store(draw):
    return [draw.one_of("SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE"), draw.key(), _keys(draw)]


def count_intersection(draw):
    keys = _keys(draw)
    return ["SINTERCARD", len(keys), keys, draw.maybe("LIMIT", draw.count(), probability=0.5)]


def pop(draw):
    return draw.on_copy("SPOP", draw.maybe(draw.count(), probability=0.7), size="SCARD")


def pick(draw):
    return ["SRANDMEMBER", draw.key(), draw.maybe(draw.count(), probability=0.7)]


def scan(draw):
    return ["SSCAN", draw.key(), 0, draw.maybe("MATCH", draw.pattern()), "COUNT", 100_000]
