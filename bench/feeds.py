"""The rows that feeds are held to. The peers do the same jobs with plain streams."""

from bench.targets import EACH_KEY, KEY, MILLION, SET, STRINGS, STRINGS_WITH_DEADLINES, VALUE
from bench.workload import Cost, Drain, FeedLateness, Fill, Lateness, RecordedWrites, Round, Row

# Also for rows with a log, which is switched on only after the fills.
WITHOUT_LOG = ("--feeds-without-log", "yes")
FEED_OF_WRITES = Fill("FEED.CREATE feed MATCH key:* VALUES NEW GROUP workers")
PLAIN_STREAM = Fill("XGROUP CREATE feed workers 0 MKSTREAM")

SET_AND_XADD = Round(
    "MULTI -> +OK",
    f"SET {KEY} {VALUE} -> +QUEUED",
    f"XADD feed * key key:{{same}} value {VALUE} -> +QUEUED",
    "EXEC -> *2",
)
RECORD = f"seq {{next:1-{MILLION}}} event set key {EACH_KEY} type string value {VALUE}"

FEEDS = (
    Row(
        "feed-write",
        "SET into a VALUES NEW feed, log on, everysec (peers: MULTI, SET, XADD, EXEC)",
        RecordedWrites(Cost(SET, requests=MILLION)),
        (*STRINGS, FEED_OF_WRITES),
        WITHOUT_LOG,
        log="everysec",
        ratio=5,
        for_peers=Row(
            "stream-write",
            "MULTI, SET, XADD, EXEC",
            RecordedWrites(Cost(SET_AND_XADD, requests=4 * MILLION)),
            (*STRINGS, PLAIN_STREAM),
            log="everysec",
        ),
    ),
    Row(
        "feed-drain",
        "XREADGROUP and XACK in batches of 100, per record",
        Drain(MILLION),
        (FEED_OF_WRITES, *STRINGS),
        WITHOUT_LOG,
        ratio=2,
        for_peers=Row(
            "stream-drain",
            "XREADGROUP and XACK of the same records",
            Drain(MILLION),
            (*STRINGS, PLAIN_STREAM, Fill(f"XADD feed * {RECORD}", MILLION)),
        ),
    ),
    Row(
        "feed-lateness",
        "deadline to a blocked XREADGROUP's reply, default log",
        FeedLateness(Lateness(keys=2000, spread_ms=2000)),
        (*STRINGS_WITH_DEADLINES, Fill("FEED.CREATE feed EVENT expired VALUES OLD GROUP workers")),
        WITHOUT_LOG,
        log="auto",
        p99_ms=2,
        keybell_only=True,
    ),
)
