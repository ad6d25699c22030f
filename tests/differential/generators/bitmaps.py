from differential.draw import weight

_OPERATORS = ["AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE"]


def _offset(draw):
    roll = draw.random()
    if roll < 0.05:
        return draw.one_of(-1, 2**32, 2**63 - 1, "#1")
    return draw.randrange(100 if roll < 0.8 else draw.one_of(9000, 80_000))


def _index(draw):
    return draw.index() if draw.chance(0.6) else draw.randint(-9000, 9000)


def _unit(draw):
    return draw.maybe(draw.one_of("BIT", "BYTE"), probability=0.6)


def _field(draw):
    width = draw.one_of(1, 2, 7, 8, 9, 31, 32, 63, 64, draw.randint(0, 65))
    offset = f"#{draw.randrange(6)}" if draw.chance(0.3) else _offset(draw)
    return [draw.one_of("i", "u") + str(width), offset]


def _number(draw):
    """Never near -2**63, where Redis takes an underflow for an overflow."""
    edge = draw.one_of(1, -1) * 2 ** draw.one_of(1, 6, 7, 8, 30, 31, 32, 61) + draw.randint(-1, 1)
    return draw.one_of(edge, edge, draw.randint(-20, 20), 2**63 - 1)


def _write(draw):
    if draw.chance(0.5):
        return ["SET", _field(draw), _number(draw)]
    return ["INCRBY", _field(draw), draw.one_of(_number(draw), draw.integer())]


def fill(draw):
    size = draw.one_of(1, 7, 31, 32, 33, 130, 600, 4096, 4100, 9000)
    content = draw.one_of(draw.randbytes(size), b"\xff" * size, b"\x00" * size)
    return ["SET", draw.key(), content]


@weight(3)
def setbit(draw):
    return ["SETBIT", draw.key(), _offset(draw), draw.one_of(0, 0, 1, 1, 1, 1, 2)]


def getbit(draw):
    return ["GETBIT", draw.key(), _offset(draw)]


@weight(2)
def bitcount(draw):
    span = draw.maybe(_index(draw), _index(draw), _unit(draw), probability=0.8)
    return ["BITCOUNT", draw.key(), span]


@weight(2)
def bitpos(draw):
    end = draw.maybe(_index(draw), _unit(draw), probability=0.7)
    span = draw.maybe(_index(draw), end, probability=0.8)
    return ["BITPOS", draw.key(), draw.randrange(2), span]


@weight(2)
def bitop(draw):
    return ["BITOP", draw.choice(_OPERATORS), draw.key(), draw.several(draw.key)]


@weight(3)
def bitfield(draw):
    def operation():
        overflow = draw.maybe("OVERFLOW", draw.one_of("WRAP", "SAT"), probability=0.5)
        return [overflow, ["GET", _field(draw)] if draw.chance(0.3) else _write(draw)]

    # Redis is silent when only failed writes lengthen a string, so one write here never fails.
    failing = draw.maybe("INCRBY", "u1", 0, 1, "OVERFLOW", "FAIL", _write(draw))
    return ["BITFIELD", draw.key(), draw.several(operation, 3), failing]


def bitfield_ro(draw):
    return ["BITFIELD_RO", draw.key(), draw.several(lambda: ["GET", _field(draw)])]
