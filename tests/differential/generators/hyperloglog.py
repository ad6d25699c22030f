from differential.draw import weight


@weight(5)
def pfadd(draw):
    most = draw.one_of(1, 1, 3, 3, 20, 600)
    elements = draw.several(lambda: draw.randrange(draw.one_of(30, 100_000)), most)
    return ["PFADD", draw.key(), draw.maybe(elements, probability=0.95)]


@weight(3)
def pfcount(draw):
    return ["PFCOUNT", draw.several(draw.key, draw.one_of(1, 3))]


def pfmerge(draw):
    return ["PFMERGE", draw.several(draw.key)]


def read_or_remove(draw):
    return [draw.one_of("GET", "GET", "DEL"), draw.key()]
