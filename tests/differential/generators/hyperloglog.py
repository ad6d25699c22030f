from differential.draw import weight


def _element(draw):
    return draw.randrange(draw.one_of(30, 100_000))


@weight(2)
def pfadd_one(draw):
    return ["PFADD", draw.key(), draw.maybe(_element(draw), probability=0.9)]


@weight(3)
def pfadd_many(draw):
    """Only to keys that no other group can damage: Redis is silent about a PFADD that half ran."""
    elements = draw.several(lambda: _element(draw), draw.one_of(3, 3, 20, 600))
    return ["PFADD", f"{draw.group}:{draw.randrange(3)}", elements]


@weight(3)
def pfcount(draw):
    return ["PFCOUNT", draw.several(draw.key, draw.one_of(1, 3))]


def pfmerge(draw):
    return ["PFMERGE", draw.several(draw.key)]


def read_or_remove(draw):
    return [draw.one_of("GET", "GET", "DEL"), draw.key()]
