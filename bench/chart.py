"""Draws the ratios in the benchmark's JSON output as an SVG chart, on a log scale.

    ./dev bench --format json > targets.json
    ./dev bench sweep --format json > sweep.json
    python3 -m bench.chart targets.json sweep.json > docs/performance.svg
"""

import fileinput
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from html import escape

WIDTH, LEFT, RIGHT, LINE = 820, 170, 70, 17
TICKS = (0.5, 1, 2, 4, 8, 16, 32)
# Mid-tones, which have contrast on white and on black. An image cannot know its page's colours.
INK, WIN, LOSS = "#768390", "#2f81f7", "#e5603b"


def _x(ratio: float) -> float:
    """A ratio past either end of the axis is drawn at that end."""
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LEFT + min(max(share, 0), 1) * (WIDTH - LEFT - RIGHT), 1)


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y + 4}"{style}>{escape(text)}</text>'


def _colour(ratio: float) -> str:
    return WIN if ratio >= 1 else LOSS


def _bar(y: float, ratio: float) -> str:
    left, right = sorted((_x(1), _x(ratio)))
    place = f'x="{left}" y="{y - 5}" width="{right - left:.1f}" height="10"'
    return f'<rect {place} fill="{_colour(ratio)}"/>'


def _dots(y: float, ratios: Sequence[float]) -> Iterator[str]:
    for index, ratio in enumerate(ratios):
        place = f'cx="{_x(ratio)}" cy="{y + index * 4 % 11 - 5}"'
        yield f'<circle {place} r="2" fill="{_colour(ratio)}" opacity=".6"/>'


def _panel(top: int, title: str, lines: Mapping[str, list[float]], as_bars: bool) -> Iterator[str]:
    yield _text(0, top, title, ' font-weight="bold"')
    for tick in TICKS:
        yield _text(_x(tick), top + LINE, f"{tick:g}x", ' text-anchor="middle"')
        path = f"M{_x(tick)} {top + 1.5 * LINE}v{len(lines) * LINE}"
        yield f'<path d="{path}" stroke="{INK}" opacity="{1 if tick == 1 else 0.25}"/>'
    for y, (name, ratios) in zip(range(top + 2 * LINE, 10**6, LINE), lines.items()):
        least = math.floor(min(ratios) * 100) / 100
        yield _text(LEFT - 8, y, name, ' text-anchor="end"')
        yield from [_bar(y, ratios[0])] if as_bars else _dots(y, ratios)
        label = f"{least:,.0f}x" if least >= 100 else f"{least:.2f}x"
        yield _text(WIDTH, y, label if as_bars else f"≥ {label}", ' text-anchor="end"')


def chart(ratios: Mapping[str, float]) -> str:
    targets = {name: [ratio] for name, ratio in ratios.items() if "/" not in name}
    sweep = defaultdict(list)
    for name, ratio in ratios.items():
        if "/" in name:
            _, data, *way = name.split("/")
            group = f"via {way[0].split('-')[0]}" if way else data.rpartition("-")[0]
            sweep[group].append(ratio)
    groups = dict(sorted(sweep.items(), key=lambda item: (item[0].startswith("via "), item[0])))
    shapes: list[str] = []
    top = LINE
    for title, lines, as_bars in (
        ("Target rows: the better peer's figure over Keybell's", targets, True),
        ("The sweep: a dot for each case, and the lowest ratio", groups, False),
    ):
        if lines:
            shapes += _panel(top, title, lines, as_bars)
            top += (len(lines) + 3) * LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-8 0 {WIDTH + 16} {top - LINE}" '
            f'font-family="sans-serif" font-size="12" fill="{INK}">',
            "<title>Keybell beside the better of Redis and Valkey</title>",
            *shapes,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    rows = map(json.loads, fileinput.input())
    print(chart({row["name"]: row["ratio"] for row in rows if row["ratio"]}))
