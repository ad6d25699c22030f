from differential.draw import Together, weight

# Ranges of names are defined only among equal scores, so nothing else writes to these keys.
_NAME_KEYS = ["names:0", "names:1"]


def _member(draw):
    return draw.member() if draw.chance(0.7) else f"m{draw.randrange(400)}"


def _score(draw):
    """Whether a set keeps the sign of zero follows its encoding, which can differ."""
    score = draw.double() if draw.chance(0.95) else draw.one_of(1e-9, 1 / 3, 2**24 + 1, 1e300)
    return 0 if score == "-0" else score


def _score_bound(draw):
    return draw.one_of("", "", "(") + str(draw.double())


def _name_bound(draw):
    if draw.chance(0.3):
        return draw.one_of("-", "+")
    return draw.one_of("[", "(") + draw.one_of("", "a", "c", "f", "m", f"m{draw.randrange(400)}")


def _limit(draw):
    return draw.maybe("LIMIT", draw.count(), draw.count())


def _operands(draw):
    keys = draw.several(draw.key)
    return keys, [len(keys), keys]


def _weighing(draw, keys):
    weights = [draw.one_of(1, 2, 0.1, 3.5, "inf") for _ in keys]
    aggregate = draw.one_of("SUM", "MIN", "MAX", "COUNT")
    return [draw.maybe("WEIGHTS", weights), draw.maybe("AGGREGATE", aggregate, probability=0.5)]


@weight(8)
def add(draw):
    options = [draw.maybe(word, probability=0.1) for word in "NX XX GT LT CH INCR".split()]
    return ["ZADD", draw.key(), options, draw.several(lambda: [_score(draw), _member(draw)])]


def add_many(draw):
    members = draw.sample(range(400), draw.one_of(20, 100, 200))
    return ["ZADD", draw.key(), [[draw.randint(-40, 40) / 4, f"m{n}"] for n in members]]


@weight(2)
def increment(draw):
    return ["ZINCRBY", draw.key(), _score(draw), _member(draw)]


@weight(2)
def by_members(draw):
    return [draw.one_of("ZREM", "ZMSCORE"), draw.key(), draw.several(lambda: _member(draw))]


@weight(2)
def look_up(draw):
    return draw.one_of(
        ["ZCARD", draw.key()],
        ["ZSCORE", draw.key(), _member(draw)],
        ["ZRANK", draw.key(), _member(draw), draw.maybe("WITHSCORE")],
        ["ZREVRANK", draw.key(), _member(draw), draw.maybe("WITHSCORE")],
    )


@weight(3)
def by_rank(draw):
    span = [draw.key(), draw.index(), draw.index()]
    return draw.one_of(
        ["ZRANGE", span, draw.maybe("REV"), draw.maybe("WITHSCORES")],
        ["ZREVRANGE", span, draw.maybe("WITHSCORES")],
        ["ZRANGESTORE", draw.key(), span, draw.maybe("REV")],
        ["ZREMRANGEBYRANK", span],
    )


@weight(4)
def by_score(draw):
    span = [draw.key(), _score_bound(draw), _score_bound(draw)]
    options = [_limit(draw), draw.maybe("WITHSCORES")]
    return draw.one_of(
        ["ZRANGE", span, "BYSCORE", draw.maybe("REV"), options],
        [draw.one_of("ZRANGEBYSCORE", "ZREVRANGEBYSCORE"), span, options],
        ["ZRANGESTORE", draw.key(), span, draw.maybe("REV"), "BYSCORE", _limit(draw)],
        [draw.one_of("ZCOUNT", "ZREMRANGEBYSCORE"), span],
    )


def add_names(draw):
    pairs = draw.several(lambda: [0, _member(draw)], 60)
    return Together(["ZADD", draw.choice(_NAME_KEYS), pairs])


@weight(3)
def by_name(draw):
    span = [draw.choice(_NAME_KEYS), _name_bound(draw), _name_bound(draw)]
    # Spoiled, these could reach a key with unequal scores, where their result is unspecified.
    command = draw.one_of(
        ["ZRANGE", span, "BYLEX", draw.maybe("REV"), _limit(draw)],
        [draw.one_of("ZRANGEBYLEX", "ZREVRANGEBYLEX"), span, _limit(draw)],
        ["ZRANGESTORE", draw.key(), span, "BYLEX", draw.maybe("REV"), _limit(draw)],
        [draw.one_of("ZLEXCOUNT", "ZREMRANGEBYLEX"), span],
    )
    return Together(command)


@weight(2)
def pop(draw):
    _, operands = _operands(draw)
    request = [operands, draw.one_of("MIN", "MAX"), draw.maybe("COUNT", draw.count())]
    blocking = draw.one_of(
        [draw.one_of("BZPOPMIN", "BZPOPMAX"), draw.several(draw.key), 0], ["BZMPOP", 0, request]
    )
    return draw.one_of(
        [draw.one_of("ZPOPMIN", "ZPOPMAX"), draw.key(), draw.maybe(draw.count())],
        ["ZMPOP", request],
        Together(["MULTI"], blocking, ["EXEC"]),
    )


@weight(4)
def combine(draw):
    keys, operands = _operands(draw)
    return draw.one_of(
        [draw.one_of("ZUNION", "ZINTER"), operands, _weighing(draw, keys), "WITHSCORES"],
        [draw.one_of("ZUNIONSTORE", "ZINTERSTORE"), draw.key(), operands, _weighing(draw, keys)],
        ["ZDIFF", operands, draw.maybe("WITHSCORES")],
        ["ZDIFFSTORE", draw.key(), operands],
        ["ZINTERCARD", operands, draw.maybe("LIMIT", draw.count())],
    )


@weight(0.5)
def plain_set(draw):
    return ["SADD", draw.key(), draw.several(lambda: _member(draw))]


@weight(0.5)
def sample(draw):
    return ["ZRANDMEMBER", draw.key(), draw.maybe(draw.count(), draw.maybe("WITHSCORES"))]


@weight(0.5)
def scan(draw):
    """Redis spells the scores of a large set in another way here, so they are compared by value."""
    options = [draw.maybe("MATCH", draw.pattern()), "COUNT", 10_000]
    return ["ZSCAN", draw.key(), 0, options, "~round=17", "~scan"]
