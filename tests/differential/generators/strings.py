from differential.draw import Together, weight

# DIGEST of "a" and of "1", which are common values.
_DIGESTS = ["e6c632b61e964e1f", "65cd25028f98f158", "0" * 16]


def _comparison(draw):
    if draw.chance(0.6):
        return [draw.one_of("IFEQ", "IFNE"), draw.member()]
    return [draw.one_of("IFDEQ", "IFDNE"), draw.choice(_DIGESTS)]


def _pairs(draw):
    return draw.several(lambda: [draw.key(), draw.value()], 3)


@weight(3)
def plain_set(draw):
    return [draw.one_of("SET", "SET", "SETNX", "GETSET", "APPEND"), draw.key(), draw.value()]


@weight(3)
def set_with_options(draw):
    options = [
        draw.maybe(draw.one_of("NX", "XX", _comparison(draw)), probability=0.5),
        draw.maybe("GET"),
        draw.maybe(draw.deadline_option(), probability=0.5),
        draw.maybe("KEEPTTL", probability=0.15),
    ]
    draw.shuffle(options)
    command = ["SET", draw.key(), draw.value(), options]
    # Redis sends two replies to a SET that has both GET and a malformed digest.
    return Together(command) if ("GET",) in options else command


def set_with_time_to_live(draw):
    if draw.chance(0.5):
        return ["SETEX", draw.key(), draw.seconds(), draw.value()]
    return ["PSETEX", draw.key(), draw.milliseconds(), draw.value()]


def mset(draw):
    return [draw.one_of("MSET", "MSETNX"), _pairs(draw)]


def msetex(draw):
    pairs = _pairs(draw)
    deadline = draw.one_of(None, "KEEPTTL", draw.future_deadline_option())
    return ["MSETEX", len(pairs), pairs, draw.maybe(draw.one_of("NX", "XX")), deadline]


@weight(3)
def read(draw):
    return [draw.one_of("GET", "GET", "STRLEN", "DIGEST", "GETDEL"), draw.key()]


def mget(draw):
    return ["MGET", draw.several(draw.key)]


def getex(draw):
    return ["GETEX", draw.key(), draw.one_of(None, "PERSIST", draw.deadline_option())]


def delex(draw):
    return ["DELEX", draw.key(), draw.maybe(_comparison(draw), probability=0.8)]


def getrange(draw):
    return [draw.one_of("GETRANGE", "SUBSTR"), draw.key(), draw.index(), draw.index()]


def setrange(draw):
    return ["SETRANGE", draw.key(), draw.one_of(0, 1, 2, 7, 50, 300, -1, 2**40), draw.value()]


@weight(2)
def count(draw):
    if draw.chance(0.4):
        return [draw.one_of("INCR", "DECR"), draw.key()]
    return [draw.one_of("INCRBY", "DECRBY"), draw.key(), draw.integer()]


def incrbyfloat(draw):
    return ["INCRBYFLOAT", draw.key(), draw.double()]


@weight(2)
def increx(draw):
    by, number = draw.one_of(("BYINT", draw.integer), ("BYFLOAT", draw.double))
    options = [
        draw.maybe(by, number(), probability=0.8),
        draw.maybe("LBOUND", number()),
        draw.maybe("UBOUND", number()),
        draw.maybe("SATURATE"),
        draw.one_of(None, None, "PERSIST", draw.deadline_option(), draw.deadline_option()),
        draw.maybe("ENX", probability=0.15),
    ]
    draw.shuffle(options)
    return ["INCREX", draw.key(), options]


@weight(0.5)
def lcs(draw):
    indexes = ["IDX", draw.maybe("MINMATCHLEN", draw.count()), draw.maybe("WITHMATCHLEN")]
    return ["LCS", draw.key(), draw.key(), draw.one_of(None, "LEN", indexes)]
