"""The harness itself: it must notice each kind of difference."""

import pytest

from differential import fuzz
from differential.casefile import CaseError, expand, parse_cases
from differential.record import record
from differential.replay import differences


def case_of(text):
    (case,) = parse_cases(f"== example\n{text}", "example.txt")
    return case


@pytest.mark.parametrize(
    "protocol, text",
    [
        (2, "PING"),
        (2, 'PING => "PONG"'),
        (2, "LPOP k 1 => nil"),
        (3, "SINTER k => [] ! keymiss k"),
        (2, "SET k v => +OK"),
        (2, "SET k v => +OK ! set k, new k"),
        (2, "SET k v => +OK ! new@1 k, set@1 k"),
        (3, "HSET h f v => 1 ! new h, hset h"),
        (3, 'ZINCRBY z 1 a => "1" ! new z, zincr z'),
        (2, "ZINCRBY z 1 a => d:1.0 ! new z, zincr z"),
        (2, "SETEX k 100 v => +OK ! new k, set k, expire k\nTTL k => 110+-5"),
        (2, "TTL k => 0+-5 ! keymiss k"),
        (2, "@block BLPOP k x => <blocked>"),
    ],
)
def test_a_wrong_record_fails_and_recording_mends_it(protocol, text, reused_server):
    redis = reused_server("redis")
    report = differences(case_of(text), redis, protocol)
    assert "example.txt: example" in report
    assert text.split("\n")[-1].partition(" =>")[0] in report

    mended = record(f"== example\n{text}", "example.txt", redis)
    assert differences(parse_cases(mended, "example.txt")[0], redis, protocol) == ""
    assert record(mended, "example.txt", redis) == mended


def test_the_hidden_end_of_a_long_reply_is_compared(reused_server):
    redis = reused_server("redis")
    recorded = record("== long\nRPUSH k {1..99: #} last\nLRANGE k 0 -1", "long.txt", redis)
    assert recorded.count("last") == 1
    (changed,) = parse_cases(recorded.replace("last", "other"), "long.txt")
    assert "> 3: LRANGE" in differences(changed, redis, 2)


def test_a_case_leaves_settings_as_it_found_them(reused_server):
    redis = reused_server("redis")
    assert differences(case_of("CONFIG SET maxmemory 1gb => +OK"), redis, 2) == ""
    assert redis.connect()("CONFIG", "GET", "maxmemory") == [b"maxmemory", b"0"]


def test_a_random_run_finds_and_shrinks_a_difference_between_the_peers(reused_server):
    report = fuzz.run(reused_server("redis"), reused_server("valkey"), ["keys"], 7, 1000)
    assert "--seed 7" in report
    assert "# but valkey" in report
    assert report.count("=>") < 10


def test_short_forms_expand():
    (step,) = case_of(r"""a: X "a b\x00" 'c\n' <{ab*2}> {2..1: f# {#*2}} {id:a} ~exact""").steps
    assert (step.connection, step.rules) == ("a", ["exact"])
    assert b"|".join(expand(step.words, {"a": 7})) == b"X|a b\0|c\\n|<abab>|f2|22|f1|11|7"


@pytest.mark.parametrize("line", ["GET k ~unorderd", "@blok BLPOP k 0", "a:"])
def test_a_misprint_is_reported_with_its_line(line):
    with pytest.raises(CaseError, match="example.txt:2"):
        case_of(line)
