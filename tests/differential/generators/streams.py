"""Stream commands. IDs are explicit, and times long past, so that nothing depends on the clock."""

from differential.draw import Together, weight

_LONG_IDLE = 10_000_000
_ODD_IDS = ["0", "0-0", "-", "+", "$", ">", "(3", "1-", "5-18446744073709551615"]


def _key(draw):
    return f"streams:{draw.randrange(2)}" if draw.chance(0.85) else draw.key()


def _group(draw):
    return draw.one_of("g", "g", "g", "h")


def _consumer(draw):
    return draw.one_of("ann", "bob", "")


def _id(draw):
    if draw.chance(0.03):
        return draw.choice(_ODD_IDS)
    return f"{draw.randint(1, 2)}-{int(draw.expovariate(1 / draw.one_of(8, 100)))}"


def _bound(draw, extreme):
    return draw.one_of(extreme, extreme, _id(draw), "(" + _id(draw), draw.randint(0, 3))


def _ids(draw):
    ids = draw.several(lambda: _id(draw), 6)
    return ["IDS", len(ids), ids]


def _references(draw):
    return draw.one_of(None, "KEEPREF", "DELREF", "ACKED")


def _min_idle(draw):
    return draw.one_of(0, _LONG_IDLE)


def _trim_options(draw):
    precision = draw.one_of(None, "=", "~", "~")
    bound = draw.one_of(
        ["MAXLEN", precision, draw.one_of(0, 3, 20, 90, 150, 150)], ["MINID", precision, _id(draw)]
    )
    limit = draw.maybe("LIMIT", draw.one_of(0, 5, 100, 150)) if precision == "~" else None
    return [_references(draw), bound, limit]


def _entries_read(draw):
    return draw.maybe("ENTRIESREAD", draw.randint(-1, 12))


@weight(10)
def add(draw):
    options = [draw.maybe("NOMKSTREAM"), draw.maybe(_trim_options(draw), probability=0.05)]
    record_id = "1-*" if draw.chance(0.9) else f"1-{draw.randrange(60)}"
    fields = draw.several(lambda: [draw.one_of("a", "b", ""), draw.randrange(100)], 3)
    return ["XADD", _key(draw), options, record_id, fields]


@weight(0.15)
def fill_blocks(draw):
    key = _key(draw)
    return Together(*(["XADD", key, "1-*", "n", n] for n in range(draw.randint(30, 130))))


def trim(draw):
    return ["XTRIM", _key(draw), _trim_options(draw)]


@weight(0.1)
def start_over(draw):
    return ["DEL", _key(draw)]


@weight(3)
def delete(draw):
    return draw.one_of(
        ["XDEL", _key(draw), draw.several(lambda: _id(draw))],
        ["XDELEX", _key(draw), _references(draw), _ids(draw)],
        ["XACKDEL", _key(draw), _group(draw), _references(draw), _ids(draw)],
    )


@weight(0.5)
def set_id(draw):
    options = [
        draw.maybe("ENTRIESADDED", draw.randrange(300)),
        draw.maybe("MAXDELETEDID", _id(draw)),
    ]
    return ["XSETID", _key(draw), f"1-{draw.randrange(120)}", options]


@weight(3)
def read_range(draw):
    low, high, count = _bound(draw, "-"), _bound(draw, "+"), draw.maybe("COUNT", draw.count())
    return draw.one_of(
        ["XRANGE", _key(draw), low, high, count],
        ["XREVRANGE", _key(draw), high, low, count],
        ["XLEN", _key(draw)],
    )


def read(draw):
    keys = draw.several(lambda: _key(draw), 3)
    ids = [draw.one_of("$", "+", 0, _id(draw), _id(draw)) for _ in keys]
    return ["XREAD", draw.maybe("COUNT", draw.count(), probability=0.8), "STREAMS", keys, ids]


@weight(2)
def create_group(draw):
    position = draw.one_of("$", 0, 0, _id(draw))
    options = [draw.maybe("MKSTREAM"), _entries_read(draw)]
    return ["XGROUP", "CREATE", _key(draw), _group(draw), position, options]


def change_group(draw):
    subcommand, *arguments = draw.one_of(
        ["SETID", draw.one_of("$", 0, _id(draw)), _entries_read(draw)],
        ["CREATECONSUMER", _consumer(draw)],
        ["DELCONSUMER", _consumer(draw)],
        ["DESTROY"],
    )
    return ["XGROUP", subcommand, _key(draw), _group(draw), arguments]


def _group_read(draw, *options):
    keys = draw.several(lambda: _key(draw), 2)
    ids = [draw.one_of(">", ">", ">", 0, _id(draw)) for _ in keys]
    options += (
        draw.maybe("COUNT", draw.count(), probability=0.9),
        draw.maybe("NOACK", probability=0.1),
        draw.maybe("CLAIM", _min_idle(draw)),
    )
    return ["XREADGROUP", "GROUP", _group(draw), _consumer(draw), options, "STREAMS", keys, ids]


@weight(7)
def read_as_group(draw):
    return _group_read(draw)


@weight(0.3)
def block_in_transaction(draw):
    return Together(["MULTI"], _group_read(draw, "BLOCK", 0), ["EXEC"])


@weight(2)
def acknowledge(draw):
    return ["XACK", _key(draw), _group(draw), draw.several(lambda: _id(draw), 8)]


@weight(2)
def release(draw):
    mode = draw.one_of("SILENT", "FAIL", "FATAL")
    options = [draw.maybe("RETRYCOUNT", draw.count()), draw.maybe("FORCE")]
    return ["XNACK", _key(draw), _group(draw), mode, _ids(draw), options]


@weight(2)
def claim(draw):
    options = [
        draw.maybe("TIME", draw.one_of(0, 1000, 2000, -1, 2**63 - 1)),
        draw.maybe("RETRYCOUNT", draw.count()),
        draw.maybe("FORCE"),
        draw.maybe("JUSTID"),
        draw.maybe("LASTID", _id(draw), probability=0.1),
    ]
    ids = draw.several(lambda: _id(draw))
    return ["XCLAIM", _key(draw), _group(draw), _consumer(draw), _min_idle(draw), ids, options]


def claim_automatically(draw):
    options = [draw.maybe("COUNT", draw.count(), probability=0.8), draw.maybe("JUSTID")]
    claimant = [_key(draw), _group(draw), _consumer(draw)]
    return ["XAUTOCLAIM", claimant, _min_idle(draw), _bound(draw, "-"), options]


@weight(2)
def list_pending(draw):
    interval = [_bound(draw, "-"), _bound(draw, "+"), draw.count()]
    query = [draw.maybe("IDLE", _min_idle(draw)), interval, draw.maybe(_consumer(draw))]
    return ["XPENDING", _key(draw), _group(draw), draw.maybe(query, probability=0.7)]


@weight(4)
def describe(draw):
    return draw.one_of(
        ["XINFO", "STREAM", _key(draw), draw.maybe("FULL", draw.maybe("COUNT", draw.count()))],
        ["XINFO", "GROUPS", _key(draw)],
        ["XINFO", "GROUPS", _key(draw)],
        ["XINFO", "CONSUMERS", _key(draw), _group(draw)],
    )
