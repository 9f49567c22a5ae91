"""The moderator's rules. Each judges the latest hop by what came before it, so a verdict never depends on when, or
how often, a sweep ran."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from chalkboard.base.clock import span
from chalkboard.mail.render import name
from chalkboard.moderation.courtesy import is_courtesy
from chalkboard.moderation.traffic import Hop, Traffic
from chalkboard.rules.postmaster_policy import Moderator

_LONGEST_RING = 8


class Match(NamedTuple):
    reason: str
    surplus: list[Hop]
    """The hops that should not stay in an inbox."""
    ring: tuple[str, ...] = ()


class Detection(NamedTuple):
    rule: str
    hop: Hop
    """The hop that met the rule."""
    reason: str
    surplus: list[Hop]
    parties: tuple[str, ...]
    clocks: dict[str, float]
    """When each party last wrote, by its own clock."""


def _within(hops: list[Hop], seconds: float) -> bool:
    dates = [hop.at for hop in hops]
    return max(dates) - min(dates) <= seconds


def _burst(hops: list[Hop], budget: int, seconds: float) -> list[Hop]:
    latest = hops[-budget:]
    return latest if len(latest) == budget and _within(latest, seconds) else []


def _route(hop: Hop) -> str:
    return f"from {name(hop.sender)} to {name(hop.recipient)}"


def repeat(traffic: Traffic, hop: Hop, budgets: Moderator) -> Match | None:
    if run := _burst(traffic.repeats, budgets.repeat, budgets.window):
        return Match(f"{len(run)} messages {_route(hop)} with one subject within {span(budgets.window)}", run[1:])
    return None


def same_body(traffic: Traffic, hop: Hop, budgets: Moderator) -> Match | None:
    run = _burst(traffic.same_bodies, budgets.same_body, budgets.window) if hop.body and hop.sender else []
    if run:
        return Match(f"{len(run)} messages {_route(hop)} with one body within {span(budgets.window)}", run[1:])
    return None


def thanks(traffic: Traffic, hop: Hop, budgets: Moderator) -> Match | None:
    names = f"{hop.sender} {hop.recipient}"
    if not is_courtesy(hop.body or hop.topic, names):
        return None
    there, back = traffic.route(hop.sender, hop.recipient), traffic.route(hop.recipient, hop.sender)
    latest = sorted(there[-2 * budgets.thanks :] + back[-2 * budgets.thanks :])
    turns, speaker = 0, None
    for position in reversed(latest):
        said = traffic.hops[position]
        # A new subject can carry the whole message, with only "Thanks!" for a body.
        answers = position in traffic.answers or said.topic.startswith("receipt:")
        if not ((answers or is_courtesy(said.topic, names)) and is_courtesy(said.body or said.topic, names)):
            break
        turns += said.sender != speaker
        speaker = said.sender
        if turns >= budgets.thanks:
            return Match(
                f"{turns} turns of nothing but thanks between {name(hop.sender)} and {name(hop.recipient)}", [hop]
            )
    return None


def cycle(traffic: Traffic, hop: Hop, budgets: Moderator) -> Match | None:
    for ring in _one_way_rings(traffic, hop, budgets.cycle, budgets.burst_window):
        if _went_round(traffic, ring, budgets.cycle, budgets.burst_window):
            return Match(f"{budgets.cycle} laps of {_spell(ring)} within {span(budgets.burst_window)}", [hop], ring)
    return None


def chain(traffic: Traffic, hop: Hop, budgets: Moderator) -> Match | None:
    if not hop.sender or hop.sender == hop.recipient:
        return None
    fewest_laps = max(2, budgets.chain // _LONGEST_RING)
    for ring in ((hop.sender, hop.recipient), *_one_way_rings(traffic, hop, fewest_laps, budgets.window)):
        laps = -(-budgets.chain // len(ring))
        if _went_round(traffic, ring, laps, budgets.window):
            length = f"a chain of {laps * len(ring)} messages"
            return Match(f"{length} round {_spell(ring)} within {span(budgets.window)}", [hop], ring)
    return None


def rate(traffic: Traffic, hop: Hop, budgets: Moderator) -> Match | None:
    latest = [traffic.hops[position] for position in traffic.route(hop.sender, hop.recipient)[-budgets.rate :]]
    if hop.sender and _burst(latest, budgets.rate, budgets.burst_window):
        return Match(f"{budgets.rate} messages {_route(hop)} within {span(budgets.burst_window)}", [hop])
    return None


def _spell(ring: tuple[str, ...]) -> str:
    return " -> ".join(map(name, (*ring, ring[0])))


def _one_way_rings(traffic: Traffic, hop: Hop, laps: int, seconds: float) -> Iterator[tuple[str, ...]]:
    """Rings of three or more that start with `hop`, along busy routes with little mail the other way.

    Any three colleagues who all write to each other form a ring; it is the one-way flow that marks a relay.
    """

    def relays(sender: str, recipient: str) -> bool:
        latest = traffic.route(sender, recipient)[-laps:]
        if len(latest) < laps or not _within([traffic.hops[latest[0]], traffic.hops[latest[-1]]], seconds):
            return False
        back = traffic.route(recipient, sender)
        return 2 * (len(back) - bisect_left(back, latest[0])) < laps

    if not hop.sender or not relays(hop.sender, hop.recipient):
        return
    paths: list[tuple[str, ...]] = [(hop.sender, hop.recipient)]
    reached = set(paths[0])
    for path in paths:
        for onward in traffic.routes.get(path[-1], ()):
            if onward == hop.sender and len(path) > 2 and relays(path[-1], onward):
                yield path
            elif onward not in reached and len(path) < _LONGEST_RING and relays(path[-1], onward):
                reached.add(onward)
                paths.append((*path, onward))


def _went_round(traffic: Traffic, ring: tuple[str, ...], laps: int, seconds: float) -> bool:
    """Whether the latest hop ends `laps` laps of `ring`, each hop arriving after the one before it."""
    position, own = len(traffic.hops), []
    for step in range(0, -laps * len(ring), -1):
        route = traffic.route(ring[step % len(ring)], ring[(step + 1) % len(ring)])
        if not (earlier := bisect_left(route, position)):
            return False
        position = route[earlier - 1]
        if step % len(ring) == 0:
            own.append(traffic.hops[position])
    return _within(own, seconds)  # timed on one clock, since clocks disagree


RULES: tuple[Callable[[Traffic, Hop, Moderator], Match | None], ...] = (repeat, thanks, same_body, cycle, chain, rate)


def judge(hops: Iterable[Hop], budgets: Moderator) -> Iterator[Detection]:
    """For each of `hops`, given in the hub's order, the first rule that it meets."""
    traffic, clocks = Traffic(), {}
    rules = [rule for rule in RULES if getattr(budgets, rule.__name__)]
    for hop in hops:
        traffic.add(hop)
        clocks[hop.sender or ""] = hop.at
        for rule in rules:
            if match := rule(traffic, hop, budgets):
                parties = tuple(sorted(match.ring or filter(None, {hop.sender, hop.recipient})))
                own_clocks = {party: clocks[party] for party in (*parties, hop.sender or "") if party in clocks}
                yield Detection(rule.__name__, hop, match.reason, match.surplus, parties, own_clocks)
                break
