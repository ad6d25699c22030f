"""Reading a feed's records and figures."""

from support.resp import as_dict


def records(client, feed):
    """All present records, as (ID, fields). No field's name may repeat."""
    found = []
    for record_id, words in client("XRANGE", feed, "-", "+"):
        found.append((record_id, as_dict(words)))
        assert 2 * len(found[-1][1]) == len(words), words
    return found


def whole_feed(client, feed):
    """The fields of each record of a feed that has never been trimmed."""
    found = [fields for _, fields in records(client, feed)]
    last = feed_info(client, feed)["last-seq"]
    assert [int(fields[b"seq"]) for fields in found] == list(range(1, last + 1))
    return found


def feed_info(client, feed):
    return {name.decode(): value for name, value in as_dict(client("FEED.INFO", feed)).items()}


def is_drained(client, feed):
    """Whether every group has read and acknowledged every record."""
    groups = map(as_dict, feed_info(client, feed)["groups"])
    return all(group[b"lag"] == group[b"pending"] == 0 for group in groups)
