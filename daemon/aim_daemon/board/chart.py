"""The geometry of who writes to whom: addresses on a ring, joined by arrows that are as thick as their traffic."""

import cmath
import math
from collections import Counter
from typing import NamedTuple

from chalkboard.reports.overview import Route

WIDTH, HEIGHT = 400, 290
_CENTRE = complex(WIDTH, HEIGHT) / 2
_RADIUS, _NODE_RADIUS = 102, 15
_MOST_NODES, _MOST_ARROWS = 10, 24
_BEND = 0.13
_SHADES = 4


class Node(NamedTuple):
    name: str | None
    at: complex
    label: complex
    anchor: str


class Arrow(NamedTuple):
    route: Route
    line: str
    head: str
    width: float


class Ring(NamedTuple):
    nodes: list[Node]
    arrows: list[Arrow]


def shade(number: int, most: int) -> int:
    """0 for none, then 1 to 4."""
    return math.ceil(_SHADES * math.sqrt(number / most))


def ring(routes: list[Route]) -> Ring:
    """Of the busiest addresses, and the busiest of the routes between them."""
    volume: Counter[str | None] = Counter()
    for route in routes:
        volume[route.sender] += route.total
        volume[route.recipient] += route.total
    # In the order of their names, so that they keep their places as mail arrives.
    names = sorted((name for name, _ in volume.most_common(_MOST_NODES)), key=str)
    nodes = {name: _node(name, position / len(names)) for position, name in enumerate(names)}
    drawn = [route for route in routes if len({route.sender, route.recipient} & nodes.keys()) == 2][:_MOST_ARROWS]
    arrows = [
        _arrow(route, nodes[route.sender].at, nodes[route.recipient].at, route.total / drawn[0].total)
        for route in reversed(drawn)
    ]
    return Ring(list(nodes.values()), arrows)


def _rounded(point: complex) -> complex:
    return complex(round(point.real, 1), round(point.imag, 1))


def _spell(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def _node(name: str | None, turn: float) -> Node:
    outward = cmath.rect(1, math.tau * (turn - 0.25))
    anchor = "start" if outward.real > 0.2 else "end" if outward.real < -0.2 else "middle"
    label = _CENTRE + outward * (_RADIUS + _NODE_RADIUS + (12 if anchor == "middle" else 8))
    return Node(name, _rounded(_CENTRE + outward * _RADIUS), _rounded(label), anchor)


def _arrow(route: Route, source: complex, target: complex, weight: float) -> Arrow:
    # Bent to one side, so that the two directions of a conversation do not cover each other.
    control = (source + target) / 2 + (target - source) * 1j * _BEND
    leaving, arriving = (way / abs(way) for way in (control - source, target - control))
    width = 1 + 4 * weight
    size = 5 + width
    tip = target - arriving * (_NODE_RADIUS + 3)
    base, wing = tip - arriving * size, arriving * 0.55j * size
    line = f"M{_spell(source + leaving * (_NODE_RADIUS + 3))} Q{_spell(control, base)}"
    return Arrow(route, line, _spell(tip, base + wing, base - wing), round(width, 1))
