from differential.draw import Together, weight


def _end(draw):
    return draw.one_of("LEFT", "RIGHT")


def _index(draw):
    return draw.index() if draw.chance(0.7) else draw.randint(-400, 400)


def _element(draw):
    if draw.chance(0.02):
        return draw.one_of(b"x", b"y") * draw.one_of(127, 128, 4092, 4093, 16384)
    return draw.value()


def _several_keys(draw):
    keys = draw.several(draw.key, 3)
    return [len(keys), keys, _end(draw), draw.maybe("COUNT", draw.count())]


@weight(6)
def push(draw):
    command = draw.one_of("LPUSH", "RPUSH", "LPUSH", "RPUSH", "LPUSHX", "RPUSHX")
    return [command, draw.key(), draw.several(lambda: _element(draw))]


@weight(0.5)
def push_many(draw):
    return [draw.one_of("LPUSH", "RPUSH"), draw.key(), draw.several(draw.member, 400)]


@weight(3)
def pop(draw):
    return [draw.one_of("LPOP", "RPOP"), draw.key(), draw.maybe(draw.count())]


def pop_from_first(draw):
    return ["LMPOP", _several_keys(draw)]


@weight(2)
def move(draw):
    keys = [draw.key(), draw.key()]
    return draw.one_of(["RPOPLPUSH", keys], ["LMOVE", keys, _end(draw), _end(draw)])


def pop_without_waiting(draw):
    timeout = draw.one_of(0, 1, 0.5, 100, -1, "x")
    command = draw.one_of(
        [draw.one_of("BLPOP", "BRPOP"), draw.several(draw.key, 3), timeout],
        ["BLMPOP", timeout, _several_keys(draw)],
        ["BRPOPLPUSH", draw.key(), draw.key(), timeout],
        ["BLMOVE", draw.key(), draw.key(), _end(draw), _end(draw), timeout],
    )
    return Together(["MULTI"], command, ["EXEC"])


@weight(2)
def insert(draw):
    return ["LINSERT", draw.key(), draw.one_of("BEFORE", "AFTER"), draw.member(), _element(draw)]


@weight(2)
def replace(draw):
    # Redis cuts this index to 32 bits.
    return ["LSET", draw.key(), max(-(2**31), min(_index(draw), 2**31 - 1)), _element(draw)]


@weight(2)
def remove(draw):
    return ["LREM", draw.key(), draw.integer(), draw.member()]


@weight(0.7)
def trim(draw):
    return ["LTRIM", draw.key(), _index(draw), _index(draw)]


@weight(3)
def read(draw):
    key = draw.key()
    return draw.one_of(
        ["LLEN", key], ["LINDEX", key, _index(draw)], ["LRANGE", key, _index(draw), _index(draw)]
    )


@weight(2)
def find(draw):
    options = [
        draw.maybe("RANK", draw.index()),
        draw.maybe("COUNT", draw.count()),
        draw.maybe("MAXLEN", draw.count()),
    ]
    return ["LPOS", draw.key(), draw.member(), options]
