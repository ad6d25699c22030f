from differential.draw import Together, weight


def _command(draw):
    key = draw.key()
    if draw.chance(0.04):
        return draw.one_of(["NOSUCH", key], ["GET"], ["MULTI"], ["WATCH", key], ["UNWATCH"])
    if draw.chance(0.04):
        other = draw.database()
        return draw.one_of(["SELECT", other], ["SWAPDB", draw.database(), other], ["FLUSHDB"])
    return draw.one_of(
        ["GET", key],
        ["SET", key, draw.value(), draw.maybe(draw.one_of("NX", "XX"))],
        ["INCR", key],
        ["DEL", key],
        ["EXPIRE", key, draw.seconds()],
        ["PERSIST", key],
        ["RENAME", key, draw.key()],
        ["MOVE", key, draw.database()],
        ["RPUSH", key, draw.member()],
        ["LREM", key, 0, draw.member()],
        ["LPOP", key, draw.count()],
    )


@weight(3)
def transaction(draw):
    commands = [_command(draw) for _ in range(draw.randrange(5))]
    end = ["EXEC"] if draw.chance(0.9) else draw.one_of(["DISCARD"], ["EXEC", "now"])
    return Together(["MULTI"], *commands, end)


@weight(3)
def watch(draw):
    """What other groups then do to these keys decides the next transaction."""
    return ["WATCH", draw.several(draw.key)]


@weight(0.5)
def out_of_place(draw):
    return [draw.one_of("UNWATCH", "EXEC", "DISCARD")]
