"""A short soak, and that its checks notice what they are for."""

import pytest

from soak.records import TIMEOUTS, Ledger, Numbers
from soak.run import MB, check_flat, soak


def test_some_seconds_of_mixed_load(start_server):
    soak(start_server, seconds=4)


def test_a_slow_leak_is_told_from_a_warm_up_and_from_peaks():
    check_flat("steady", [MB, *[50 * MB] * 97, 90 * MB, 50 * MB])
    with pytest.raises(AssertionError):
        check_flat("leaking", [50 * MB + sample * MB // 10 for sample in range(100)])


def test_a_gap_or_a_repeat_in_the_numbers_shows():
    numbers = Numbers()
    for number in (2, 1, 4):
        numbers.add(number)
    assert numbers.complete_to == 2
    for number in (1, 4):
        with pytest.raises(AssertionError):
            numbers.add(number)


def test_an_order_ends_only_once():
    ledger = Ledger()
    ledger.open_orders[b"order"] = b"value"
    ledger.pay(b"order")
    with pytest.raises(AssertionError):
        ledger.take(TIMEOUTS, {b"seq": b"1", b"key": b"order", b"old": b"value"})
