from differential.draw import Together, weight

# Searches have keys of their own: Redis can miss members whose scores are not geohashes.
_KEYS = ["places:0", "places:1", "places:2"]
_REGIONS = [(10, 50), (0, 0), (179, -30), (-179, -30), (-70, 70)]
_METERS = {"m": 1, "KM": 1000, "ft": 0.3048, "mi": 1609.34}


def _point(draw):
    if draw.chance(0.01):
        return draw.one_of([181, 0], [0, -86], ["x", 0])
    return [round(degrees + draw.uniform(-0.99, 0.99), 7) for degrees in draw.choice(_REGIONS)]


def _member(draw):
    return draw.member() if draw.chance(0.5) else f"p{draw.randrange(300)}"


def _key(draw):
    return draw.choice(_KEYS) if draw.chance(0.8) else draw.key()


def _sizes(draw, count):
    unit = draw.choice(list(_METERS))
    return [[round(10 ** draw.uniform(3, 6) / _METERS[unit], 2) for _ in range(count)], unit]


def _selection(draw):
    return [draw.one_of(None, "ASC", "DESC"), draw.maybe("COUNT", draw.count())]


def _details(draw):
    return [draw.maybe(word) for word in ("WITHDIST", "WITHHASH", "WITHCOORD")]


def _area(draw):
    center = draw.one_of(["FROMMEMBER", _member(draw)], ["FROMLONLAT", _point(draw)])
    return [center, draw.one_of(["BYRADIUS", _sizes(draw, 1)], ["BYBOX", _sizes(draw, 2)])]


def _radius(draw, suffix=""):
    name, center = draw.one_of(("GEORADIUS", _point), ("GEORADIUSBYMEMBER", _member))
    return [name + suffix, draw.choice(_KEYS), center(draw), _sizes(draw, 1), _selection(draw)]


@weight(4)
def add(draw):
    options = [draw.maybe(word, probability=0.15) for word in ("NX", "XX", "CH")]
    return ["GEOADD", _key(draw), options, draw.several(lambda: [_point(draw), _member(draw)], 8)]


@weight(2)
def describe(draw):
    return [draw.one_of("GEOPOS", "GEOHASH"), _key(draw), draw.several(lambda: _member(draw))]


def distance(draw):
    unit = draw.maybe(draw.choice(list(_METERS)))
    return ["GEODIST", _key(draw), _member(draw), _member(draw), unit]


@weight(3)
def search(draw):
    return ["GEOSEARCH", draw.choice(_KEYS), _area(draw), _selection(draw), _details(draw)]


@weight(2)
def radius(draw):
    return [_radius(draw, draw.one_of("", "_RO")), _details(draw)]


def store(draw):
    source = [draw.choice(_KEYS), _area(draw), _selection(draw), draw.maybe("STOREDIST")]
    return draw.one_of(
        Together(["GEOSEARCHSTORE", draw.key(), source]),
        [_radius(draw), draw.one_of("STORE", "STOREDIST"), draw.key()],
    )
