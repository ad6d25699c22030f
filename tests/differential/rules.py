"""What may differ between two right answers, and for which commands.

A rule rewrites a reply so that right answers become equal. Rules are spelled `name` or
`name=argument`, here and after `~` in a case.
"""

import re
import time

from differential.notation import Token, about, as_resp2, render
from support.resp import Double, Error, Map, Null

_STREAM_INTERNALS = "radix-tree-keys,radix-tree-nodes"
_CONSUMER_TIMES = "idle,inactive,seen-time,active-time"

_TABLE = {
    "KEYS SMEMBERS SINTER SUNION SDIFF HKEYS HVALS": "unordered",
    "PUBSUB|CHANNELS PUBSUB|SHARDCHANNELS COMMAND|LIST": "unordered",
    "HGETALL CONFIG|GET": "pairs",
    "SCAN SSCAN HSCAN": "scan",
    "ZSCAN": "doubles scan",
    "RANDOMKEY SPOP SRANDMEMBER HRANDFIELD ZRANDMEMBER": "picks",
    "TTL HTTL OBJECT|IDLETIME": "near=5",
    "PTTL HPTTL": "near=5000",
    "EXPIRETIME PEXPIRETIME HEXPIRETIME HPEXPIRETIME LASTSAVE": "clock",
    "ZADD ZINCRBY ZSCORE ZMSCORE ZRANK ZREVRANK ZRANGE ZREVRANGE ZRANGEBYSCORE": "doubles",
    "ZREVRANGEBYSCORE ZUNION ZINTER ZDIFF ZPOPMIN ZPOPMAX ZMPOP BZPOPMIN BZPOPMAX": "doubles",
    "BZMPOP GEOPOS": "doubles",
    "GEOSEARCH GEORADIUS GEORADIUS_RO GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO": "doubles places",
    "XADD XRANGE XREVRANGE XREAD XCLAIM XAUTOCLAIM XINFO|GROUPS": "clock",
    "XPENDING XREADGROUP": "idle clock",
    "XINFO|STREAM XINFO|CONSUMERS": f"mask={_STREAM_INTERNALS},{_CONSUMER_TIMES} idle clock",
    "ACL|CAT": "unordered",
    "ACL|LOG": "mask=age-seconds,client-info,entry-id,timestamp-created,timestamp-last-updated",
    "HELLO": "mask=server,version,id,modules",
    "TIME INFO CLIENT|ID CLIENT|INFO CLIENT|LIST COMMAND|COUNT MEMORY|USAGE OBJECT|FREQ": "type",
}
_BY_COMMAND = {
    name.encode(): rules.split() for names, rules in _TABLE.items() for name in names.split()
}

# These steer a run instead of rewriting a reply.
_RUN_RULES = {"await", "events-unordered", "ours"}
_YEAR = 365 * 86400
_STREAM_ID = re.compile(rb"(\d+)-\d+")
_DECIMAL = re.compile(rb"-?\d+(\.\d+)?(e[-+]?\d+)?")


def rules_for(words, overrides=()):
    """The table's rules for a command, unless the overrides name other rewrites."""
    rewrites = [rule for rule in overrides if rule.partition("=")[0] not in _RUN_RULES]
    if rewrites or not words:
        return rewrites
    name = words[0].upper()
    subcommand = words[1].upper() if len(words) > 1 else b""
    return _BY_COMMAND.get(name) or _BY_COMMAND.get(name + b"|" + subcommand, [])


def is_rule(rule):
    name = rule.partition("=")[0]
    return name in _REWRITES or name in _RUN_RULES


class Normalizer:
    """Applies the rules to the replies of one connection, those inside EXEC's too."""

    def __init__(self):
        self._queued = []

    def __call__(self, reply, words, overrides=()):
        rules = rules_for(words, overrides)
        name = words[0].upper() if words else b""
        if reply == "QUEUED":
            self._queued.append((words, rules))
            return reply
        if name == b"MULTI" and reply == "OK":
            self._queued = []
        elif name == b"EXEC" and isinstance(reply, list) and len(reply) == len(self._queued):
            reply = type(reply)(_apply(item, *queued) for item, queued in zip(reply, self._queued))
        return _apply(reply, words, rules)


def _apply(reply, words, rules):
    for rule in rules:
        name, _, argument = rule.partition("=")
        if name == "code" or not isinstance(reply, Error):
            reply = _REWRITES[name](reply, words, argument)
    return reply


def _has(words, *options):
    return any(word.upper() in options for word in words[2:])


def _each_scalar(rewrite):
    def rule(reply, words, argument):
        if isinstance(reply, list):
            return type(reply)(rule(item, words, argument) for item in reply)
        return rewrite(reply, argument)

    return rule


def _each_list(rewrite):
    def rule(reply, words, argument):
        if not isinstance(reply, list):
            return reply
        return type(reply)(rewrite([rule(item, words, argument) for item in reply], argument))

    return rule


def _order(item):
    return as_resp2(render(item))


def _unordered(reply, *_):
    if isinstance(reply, Map):
        return _pairs(reply)
    return type(reply)(sorted(reply, key=_order)) if isinstance(reply, list) else reply


def _pairs(reply, *_):
    if not isinstance(reply, list) or len(reply) % 2:
        return reply
    pairs = sorted(([*pair] for pair in zip(reply[::2], reply[1::2])), key=_order)
    return type(reply)(item for pair in pairs for item in pair)


def _places(reply, words, _):
    return reply if _has(words, b"ASC", b"DESC") else _unordered(reply)


def _scan(reply, words, _):
    """A scan may return an element more than once, and in any order."""
    if not isinstance(reply, list):
        return reply
    cursor, items = reply
    paired = words[0].upper() in (b"HSCAN", b"ZSCAN") and not _has(words[1:], b"NOVALUES")
    width = 2 if paired else 1
    found = {tuple(items[at : at + width]) for at in range(0, len(items), width)}
    return [cursor, type(items)(item for element in sorted(found) for item in element)]


def _picks(reply, words, _):
    """Random elements: their number and types count, and that a positive count repeats none."""
    if isinstance(reply, list) and len(words) > 2 and not words[2].startswith(b"-"):
        flat = _has(words, b"WITHVALUES", b"WITHSCORES") and not any(
            isinstance(item, list) for item in reply
        )
        picked = [repr(item) for item in reply[:: 2 if flat else 1]]
        if len(set(picked)) < len(picked):
            return reply
    return _each_scalar(_hide_text)(reply, words, "")


def _hide_text(value, _):
    if isinstance(value, Double):
        return Token("d:?")
    return b"?" if type(value) is bytes else value


def _hide(value, _):
    return Token("<integer>") if type(value) is int else _hide_text(value, _)


def _type(reply, *_):
    if isinstance(reply, Null):
        return reply
    return Token("<" + type(reply).__name__.lower() + ">")


def _code(reply, *_):
    return Error(reply.split()[0] + " ...") if isinstance(reply, Error) else reply


def _near(value, tolerance):
    return about(value, tolerance) if type(value) is int and value >= 0 else value


def _respell(value, spell):
    if isinstance(value, Double):
        return Double(_respell(value.text, spell))
    return spell(value) if type(value) is bytes and _DECIMAL.fullmatch(value) else value


def _doubles(value, _):
    """A double has several spellings of 16 or 17 digits. Short ones must match as they are."""

    def shortest(text):
        return text if len(text) < 16 else repr(float(text)).removesuffix(".0").encode()

    return _respell(value, shortest)


def _round(value, digits):
    return _respell(value, lambda text: b"%.*g" % (int(digits), float(text)))


def _clock(value, _):
    """Times and stream IDs within a year of now come from the server's clock."""
    now = time.time()
    if type(value) is int:
        if abs(value - now) < _YEAR:
            return Token("<seconds>")
        if abs(value / 1000 - now) < _YEAR:
            return Token("<milliseconds>")
    elif type(value) is bytes and (match := _STREAM_ID.fullmatch(value)):
        if abs(int(match[1]) / 1000 - now) < _YEAR:
            return Token("<id>")
    return value


def _idle(items, _):
    """A pending entry is its ID, its consumer or fields, a time, and its delivery count."""
    if len(items) == 4 and type(items[0]) is bytes and _STREAM_ID.fullmatch(items[0]):
        if type(items[2]) is int:
            items[2] = Token("<idle>")
    return items


def _mask(items, names):
    names = names.encode().split(b",")
    for at in range(1, len(items), 2):
        if items[at - 1] in names:
            items[at] = _type(items[at])
    return items


def _drop(items, names):
    names = names.encode().split(b",")
    return [item for at, item in enumerate(items) if items[at - at % 2] not in names]


_REWRITES = {
    "exact": lambda reply, *_: reply,
    "unordered": _unordered,
    "pairs": _pairs,
    "places": _places,
    "scan": _scan,
    "picks": _picks,
    "type": _type,
    "code": _code,
    "shape": _each_scalar(_hide),
    "near": _each_scalar(_near),
    "doubles": _each_scalar(_doubles),
    "round": _each_scalar(_round),
    "clock": _each_scalar(_clock),
    "idle": _each_list(_idle),
    "mask": _each_list(_mask),
    "drop": _each_list(_drop),
}
