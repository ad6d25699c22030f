"""SORT on keys of its own, whose elements have no ties that Redis leaves to chance."""

from differential.draw import Together, weight

_PATTERNS = ["#", "sort-weight:*", "sort-hash:*->weight", "sort-hash:*", "constant"]


def _element(draw):
    return draw.randint(-3, 12) if draw.chance(0.98) else draw.one_of("a", "b", 2.5, "1e1")


def _number(draw):
    return draw.randint(-5, 5) if draw.chance(0.9) else draw.double()


@weight(2)
def fill(draw):
    elements = draw.several(lambda: _element(draw))
    return draw.one_of(
        Together(["RPUSH", "sort-list", elements], ["LTRIM", "sort-list", -12, -1]),
        Together(["SADD", "sort-set", elements], ["SREM", "sort-set", "a", "b"]),
        Together(["ZADD", "sort-zset", draw.randint(0, 9), draw.randint(0, 30)]),
    )


@weight(2)
def weigh(draw):
    return draw.one_of(
        Together(["SET", f"sort-weight:{_element(draw)}", _number(draw)]),
        Together(["HSET", f"sort-hash:{_element(draw)}", "weight", _number(draw)]),
    )


@weight(4)
def sort(draw):
    key = draw.one_of("sort-list", "sort-list", "sort-set", "sort-zset", "sort-absent")
    by = draw.maybe("BY", draw.choice(_PATTERNS), probability=0.6)
    # Redis breaks no ties between alphabetic weights.
    alpha = None if by and "*" in by[1] else draw.maybe("ALPHA")
    options = [
        by,
        alpha,
        draw.maybe(draw.one_of("ASC", "DESC"), probability=0.5),
        draw.maybe("LIMIT", draw.index(), draw.integer()),
        draw.maybe("GET", draw.choice(_PATTERNS)),
        draw.maybe("GET", draw.choice(_PATTERNS)),
        draw.maybe("STORE", draw.key()),
    ]
    draw.shuffle(options)
    return Together([draw.one_of("SORT", "SORT", "SORT_RO"), key, options, "~events-unordered"])
