"""Who may see what."""

import shlex
import subprocess
import sys

import pytest

from http_port.web import basic
from support.paths import program
from support.waiting import wait_until

DATA = ["/", "/metrics", "/console/figures", "/console/tail", "/feeds/f/events"]
ANN = basic("ann", "sé:cret")


@pytest.fixture
def web(web):
    web.client("FEED.CREATE", "f", "GROUP", "g")
    return web


def set_ann(web, *rules):
    web.client("ACL", "SETUSER", "ann", "reset", "on", ">sé:cret", *rules)


def statuses(web, headers=None, paths=DATA):
    return [web.get(path, headers).status for path in paths]


def test_a_password_guards_all_but_the_health(web):
    web.client("CONFIG", "SET", "requirepass", "pw")
    for wrong in [None, basic("default", "p"), {"Authorization": "Basic ="}, ANN]:
        assert statuses(web, wrong) == [401] * 5
    assert web.get("/").headers["WWW-Authenticate"].startswith("Basic ")
    assert statuses(web, basic("default", "pw")) == statuses(web, basic("", "pw")) == [200] * 5
    assert web.get("/healthz").text == "ready\n"
    assert b"ann" in web.client("ACL", "LOG", 1)[0]


def test_each_path_needs_the_permission_of_its_command(web):
    for rules, expected in [
        (["~*"], [200, 403, 403, 403, 403]),
        (["+info"], [200, 200, 200, 403, 403]),
        (["+scan", "%R~*"], [200, 403, 403, 200, 403]),
        (["+scan", "+xread", "%W~*"], [200, 403, 403, 403, 403]),
        (["+scan", "+xread", "%R~f"], [200, 403, 403, 403, 200]),
    ]:
        set_ann(web, *rules)
        assert statuses(web, ANN) == expected, rules
    set_ann(web, "+scan", "+xread", "~f*")
    allowed = ["/console/tail?match=fo*", "/console/tail?feed=f"]
    refused = ["/console/tail?match=?o*", "/console/tail?feed=g", "/feeds/f/events?db=1"]
    assert statuses(web, ANN, allowed + refused) == [200, 200, 403, 403, 403]


def test_other_databases_are_shown_only_to_who_may_select(web):
    web.client("SELECT", 1)
    web.client("FEED.CREATE", "f", "GROUP", "g")
    for rule, databases in [("-select", ["0"]), ("+select", ["1", "0"])]:
        set_ann(web, "+@all", "~*", rule)
        tail = web.events("/console/tail", ANN)
        script = "for db = 1, 0, -1 do redis.call('SELECT', db) redis.call('SET', 'k', 1) end"
        web.client("EVAL", script, 0)
        assert [event["fields"]["db"] for event in next(tail).data["events"]] == databases
        assert sum(name.startswith("group_lag") for name in web.metrics(ANN)) == len(databases)


def test_groups_are_named_only_to_who_may_run_feed_info(web):
    lag = 'group_lag_records{db="0",feed="f",group="g"}'
    set_ann(web, "+info", "+feed.info", "~other")
    assert lag not in web.metrics(ANN) and 'feed_lag_records{db="0",feed="f"}' in web.metrics(ANN)
    assert '"g"' not in web.get("/console/figures", ANN).text
    set_ann(web, "+info", "+feed.info", "%R~*")
    assert lag in web.metrics(ANN) and '"g"' in web.get("/console/figures", ANN).text


@pytest.mark.parametrize(
    "change",
    [["DELUSER", "ann"]]
    + [["SETUSER", "ann", rule] for rule in ["off", "resetpass", "resetkeys", "-@read"]],
    ids=lambda change: change[-1],
)
def test_a_stream_ends_when_its_user_loses_the_right(web, change):
    set_ann(web, "+@read", "~*")
    feed, tail = web.follow("/feeds/f/events", ANN), web.events("/console/tail", ANN)
    web.client("ACL", "SETUSER", "ann", "+ping")
    web.client("SET", "before", 1)
    assert next(feed).data["key"] == "before" and next(tail).data["seen"] == 1
    web.client.pipeline([["ACL", *change], ["SET", "after", 1]])
    assert list(feed) == list(tail) == [("end", None, {"reason": "denied"})]


def test_a_new_password_ends_streams_without_one(web):
    events = web.follow("/feeds/f/events")
    web.client("CONFIG", "SET", "requirepass", "pw")
    assert [event.data for event in events] == [{"reason": "denied"}]


def test_an_unknown_host_name_needs_the_setting_on_loopback(web):
    for host in ["localhost:80", "LOCALHOST.", "127.0.0.1", "[::1]:8080"]:
        assert web.get("/metrics", {"Host": host}).status == 200
    for host in ["localhost.example", "127.0.0.1.example"]:
        assert statuses(web, {"Host": host}, [*DATA, "/healthz"]) == [403] * 6
    named = {"Host": "cache.example:9000"}
    web.client("ACL", "SETUSER", "open", "on", "nopass", "+info")
    set_ann(web, "+info")
    logins = [{}, basic("default", "any"), basic("open", "any"), ANN]
    assert [web.get("/metrics", named | login).status for login in logins] == [403] * 4
    web.client("CONFIG", "SET", "requirepass", "pw")
    assert [web.get("/metrics", named | login).status for login in logins] == [403] * 4
    assert web.get("/metrics", named | basic("default", "pw")).status == 403
    web.client("CONFIG", "SET", "requirepass", "", "http-hosts", "a.example Cache.example")
    assert statuses(web, named) == [200] * 5


def test_other_sites_can_only_link(web):
    for site in ["cross-site", "same-site"]:
        assert statuses(web, {"Sec-Fetch-Site": site, "Sec-Fetch-Dest": "script"}) == [403] * 5
        assert web.get("/", {"Sec-Fetch-Site": site, "Sec-Fetch-Dest": "document"}).status == 200
    assert statuses(web, {"Origin": "http://127.0.0.1:1"}) == [403] * 5
    assert statuses(web, {"Origin": f"http://127.0.0.1:{web.port}"}) == [200] * 5


@pytest.mark.parametrize(
    "flags, status", [([], 403), (["--protected-mode", "no"], 200), (["--requirepass", "pw"], 200)]
)
def test_protected_mode_turns_other_hosts_away(flags, status, tmp_path):
    # In a network of its own, the loopback device gets an address that passes for another host's.
    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("unshare may not make a network namespace here")
    server = [str(program("keybell")), "--bind", "192.0.2.1", "--http-port", "80", *flags]
    script = "ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec " + shlex.join(server)
    probe = "import http.client as h; c = h.HTTPConnection('192.0.2.1'); "
    probe += "c.request('GET', '/healthz'); print(c.getresponse().status)"
    with subprocess.Popen([*isolated, "sh", "-c", script + " >log"], cwd=tmp_path) as box:
        try:
            log = tmp_path / "log"
            wait_until(lambda: log.exists() and "Ready" in log.read_text())
            inside = ["nsenter", f"--target={box.pid}", "--user", "--net", "--preserve-credentials"]
            assert int(subprocess.check_output([*inside, sys.executable, "-c", probe])) == status
        finally:
            box.terminate()


def test_with_a_tls_port_it_speaks_only_tls(start_web, authority):
    web = start_web(tls=authority)
    web.client("FEED.CREATE", "f", "VALUES", "NEW")
    events = web.follow("/feeds/f/events", tls=authority.context())
    web.client("SET", "k", "v" * 900_000)
    assert next(events).data["value"] == "v" * 900_000
    for context in [None, authority.context(anonymous=True)]:
        with pytest.raises(Exception, match="(?i)reset|closed|certificate|\\\\x15|EOF|pipe"):
            web.get("/healthz", tls=context)

    web.client("CONFIG", "SET", "http-tls", "no")
    plain = web.follow("/feeds/f/events")
    web.client("CONFIG", "SET", "http-tls", "auto")
    assert list(plain) == []


def test_a_certificate_can_name_the_user(start_web, authority):
    web = start_web("--tls-auth-clients-user", "CN", tls=authority)
    set_ann(web, "+info")
    web.client("CONFIG", "SET", "requirepass", "pw")
    assert web.get("/metrics", tls=authority.context(authority.issue("ann"))).status == 200
    assert web.get("/metrics", tls=authority.context(authority.issue("bob"))).status == 401
