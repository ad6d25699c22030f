"""What generators make random commands from."""

import itertools
import random

KEYS = [b"k1", b"k2", b"k3", b"k4", b"key:5", b"key:6", b"", b"\x00\xff\r\n", b"long" * 70]
DATABASES = 3

_LIMITS = [2**31 - 1, 2**31, -(2**31), 2**53 + 1, 2**63 - 1, 2**63 - 2, -(2**63), 1 - 2**63]
_ODD_TEXT = [b"", b" ", b"007", b"-0", b"+1", b"1 ", b"a\r\nb", b"\x00", b"\xff\xfe", b"a,b|c"]
_ODD_FLOATS = ["inf", "-inf", "+inf", "nan", "1e3", "-0", "0.1", ".5", "5.", "1e-7", "1e17", "x"]
_YEAR_2100 = 4_102_444_800


def weight(share):
    """Makes a generator function `share` times as likely as one without a weight."""

    def mark(function):
        function.weight = share
        return function

    return mark


class Together(list):
    """Commands that stay together and as they are: never malformed, never parted."""

    def __init__(self, *commands):
        super().__init__(commands)


class Draw(random.Random):
    """A seeded source of arguments. `choice`, `randint` and the like are there too."""

    def __init__(self, seed):
        super().__init__(seed)
        self._deadlines = itertools.count(self.randrange(250_000))
        self.group = ""

    def chance(self, probability):
        return self.random() < probability

    def one_of(self, *options):
        return self.choice(options)

    def maybe(self, *words, probability=0.3):
        return words if self.chance(probability) else None

    def several(self, make, most=4):
        return [make() for _ in range(self.randint(1, most))]

    def key(self):
        """Half of the keys are the group's own, so that values grow. On the rest, types collide."""
        if self.chance(0.5):
            return f"{self.group}:{self.randrange(3)}"
        return self.choice(KEYS)

    def database(self):
        return self.randrange(DATABASES) if self.chance(0.95) else self.one_of(-1, 16, 2**31)

    def integer(self):
        return self.randint(-20, 20) if self.chance(0.85) else self.choice(_LIMITS)

    def index(self):
        return self.randint(-8, 8) if self.chance(0.9) else self.choice([100, -100, *_LIMITS])

    def count(self):
        """Never large, since a count can be the size of the reply."""
        return self.randint(0, 5) if self.chance(0.85) else self.one_of(-1, -3, 200)

    def double(self):
        return self.randint(-40, 40) / 4 if self.chance(0.85) else self.choice(_ODD_FLOATS)

    def member(self):
        """A field or member, from a pool so small that it is often there already."""
        if self.chance(0.9):
            return self.one_of("a", "b", "c", "d", "e", "f", 1, 2, 3, -4)
        return self.choice([*_ODD_TEXT, 2**63 - 1, b"m" * 70])

    def value(self):
        roll = self.random()
        if roll < 0.35:
            return self.member()
        if roll < 0.65:
            return self.integer()
        if roll < 0.75:
            return self.double()
        return self.randbytes(self.one_of(1, 3, 8, 15, 16, 44, 45, 64, 65, 255, 256, 1000))

    def pattern(self):
        return self.one_of("*", "k*", "k?", "*:*", "[a-c]", "[^k]*", "*[1-3]", "\\k1", "?", "")

    def seconds(self):
        """A time to live: days off, or not positive.

        No two are close, or GT and LT would depend on how fast the commands ran.
        """
        if self.chance(0.12):
            return self.one_of(0, -1, -100_000, 2**63 - 1)
        return 100_000 + next(self._deadlines) * 7919 % 250_000 * 100

    def milliseconds(self):
        return min(self.seconds() * 1000, 2**63 - 1)

    def unix_seconds(self):
        """A deadline that is decades off, or long past."""
        if self.chance(0.15):
            return self.one_of(1, 1_000_000, 0, -1)
        return _YEAR_2100 + self.randrange(5)

    def unix_milliseconds(self):
        return self.unix_seconds() * 1000 + self.one_of(0, 0, 499, 500)

    def deadline_option(self):
        option, make = self.one_of(
            ("EX", self.seconds),
            ("PX", self.milliseconds),
            ("EXAT", self.unix_seconds),
            ("PXAT", self.unix_milliseconds),
        )
        return [option, make()]

    def future_deadline_option(self):
        """For commands that store a key even if it is overdue, and leave it to expire later."""
        while True:
            option, deadline = self.deadline_option()
            if not option.endswith("AT") or deadline >= _YEAR_2100:
                return [option, deadline]

    def on_copy(self, command, *arguments, size):
        """Runs a command whose effect is random, such as SPOP, on a copy of some key.

        The command `size` then checks how much is left, and the copy is deleted.
        """
        return Together(
            ["COPY", self.key(), "scratch"],
            [command, "scratch", *arguments],
            [size, "scratch"],
            ["DEL", "scratch"],
        )
