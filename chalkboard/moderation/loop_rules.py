"""The moderator's rules. Each judges the latest hop by what came before it, so a verdict never depends on when, or
how often, a sweep ran."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from chalkboard.base.clock import span
from chalkboard.mail.render import name
from chalkboard.moderation import idling
from chalkboard.moderation.novelty import Novelty, Says
from chalkboard.moderation.traffic import Hop, Traffic, before
from chalkboard.rules.postmaster_policy import Moderator

_LONGEST_RING = 8
_RUNAWAY = 4  # times a budget, at which even mail with news is held


class Match(NamedTuple):
    reason: str
    surplus: list[Hop]
    """The hops that should not stay in an inbox."""
    ring: tuple[str, ...] = ()
    counted: Sequence[Hop] = ()
    """For a repeat, all that it is made of."""


class Detection(NamedTuple):
    rule: str
    hop: Hop
    """The hop that met the rule."""
    reason: str
    surplus: list[Hop]
    counted: Sequence[Hop]
    parties: tuple[str, ...]
    clocks: dict[str, float]
    """When each party last wrote, by its own clock."""


def _within(hops: list[Hop], seconds: float) -> bool:
    dates = [hop.at for hop in hops]
    return max(dates) - min(dates) <= seconds


def _burst(traffic: Traffic, positions: list[int], budget: int, seconds: float) -> list[int]:
    latest = positions[-budget:]
    return latest if len(latest) == budget and _within(traffic.at(latest), seconds) else []


def _route(hop: Hop) -> str:
    return f"from {name(hop.sender)} to {name(hop.recipient)}"


def repeat(traffic: Traffic, novelty: Novelty, hop: Hop, budgets: Moderator) -> Match | None:
    if not (run := _burst(traffic, traffic.repeats, budgets.repeat, budgets.window)):
        return None
    reason = f"{len(run)} messages {_route(hop)} with one subject within {span(budgets.window)}"
    insists = traffic.repeats[0] not in traffic.follow_ups
    if traffic.follow_ups.isdisjoint(run) or (insists and len({each.body for each in traffic.at(run)}) == 1):
        return Match(reason, traffic.at(run[1:]), counted=traffic.at(run))
    surplus = idling.monologue(traffic, novelty, traffic.repeats, budgets.repeat, budgets.window)
    return Match(f"{reason} and nothing new", surplus, counted=[*surplus, *traffic.at(run)]) if surplus else None


def same_body(traffic: Traffic, novelty: Novelty, hop: Hop, budgets: Moderator) -> Match | None:
    if not hop.sender:
        return None
    reason, route = f"{budgets.same_body} messages {_route(hop)} with", traffic.route(hop.sender, hop.recipient)
    run = _burst(traffic, traffic.same_bodies, budgets.same_body, budgets.window) if hop.body else []
    if run and not idling.is_cover_note(traffic, novelty, run):
        return Match(f"{reason} one body within {span(budgets.window)}", traffic.at(run[1:]))
    # Under one subject, they are for `repeat` to judge.
    if route[-budgets.same_body :] != traffic.repeats[-budgets.same_body :] and (
        surplus := idling.monologue(traffic, novelty, route, budgets.same_body, budgets.window)
    ):
        return Match(f"{reason} nothing new within {span(budgets.window)}", surplus)
    return None


def thanks(traffic: Traffic, novelty: Novelty, hop: Hop, budgets: Moderator) -> Match | None:
    if not hop.sender or hop.sender == hop.recipient:
        return None
    if turns := idling.dialogue(traffic, novelty, budgets.thanks, budgets.window):
        return Match(f"{turns} turns with nothing new between {name(hop.sender)} and {name(hop.recipient)}", [hop])
    if not _relays(traffic, hop.sender, hop.recipient, 2, budgets.window) or novelty.is_plainly_new(
        len(traffic.hops) - 1
    ):
        return None
    for ring in _one_way_rings(traffic, hop, 2, budgets.window):
        laps, needed = _laps(traffic, ring, budgets.thanks), max(budgets.thanks, len(ring) + 1)
        if run := idling.idle_end(traffic, novelty, idling.unbroken(traffic, laps, budgets.window), needed):
            return Match(f"{len(run)} turns with nothing new round {_spell(ring)}", [hop], ring)
    return None


def _spent(traffic: Traffic, novelty: Novelty, latest: Callable[[int], list[int]], budget: int, seconds: float) -> int:
    """The count that has been reached, or 0. `latest` gives that many of the hops or laps that count, or none."""
    hop = traffic.hops[-1]

    def in_time(number: int) -> list[int]:
        run = latest(number)
        own = [each for each in traffic.at(run) if each.sender == hop.sender]
        return run if own and _within(own, seconds) else []  # timed on one clock, since clocks disagree

    def is_dull(position: int) -> bool:
        says = novelty.of(position)
        return not says if traffic.hops[position].of_task else says in (Says.NOTHING, Says.THE_NEXT_NUMBER)

    if not (run := in_time(budget)):
        return 0
    if not novelty.is_plainly_new(run[-1]) and is_dull(run[-1]) and 2 * sum(map(is_dull, run)) >= len(run):
        return budget
    return _RUNAWAY * budget if not hop.of_task and in_time(_RUNAWAY * budget) else 0


def _went_round(traffic: Traffic, novelty: Novelty, ring: tuple[str, ...], laps: int, seconds: float) -> int:
    def latest(number: int) -> list[int]:
        run = _laps(traffic, ring, number)
        return run if len(run) == number * len(ring) else []

    return _spent(traffic, novelty, latest, laps, seconds)


def cycle(traffic: Traffic, novelty: Novelty, hop: Hop, budgets: Moderator) -> Match | None:
    for ring in _one_way_rings(traffic, hop, budgets.cycle, budgets.burst_window):
        if laps := _went_round(traffic, novelty, ring, budgets.cycle, budgets.burst_window):
            return Match(f"{laps} laps of {_spell(ring)} within {span(budgets.burst_window)}", [hop], ring)
    return None


def chain(traffic: Traffic, novelty: Novelty, hop: Hop, budgets: Moderator) -> Match | None:
    if not hop.sender or hop.sender == hop.recipient:
        return None
    fewest_laps, route = max(2, budgets.chain // _LONGEST_RING), traffic.route(hop.sender, hop.recipient)
    if len(route) < min(fewest_laps, budgets.chain // 2):
        return None
    fewest_laps *= _RUNAWAY if novelty.is_plainly_new(route[-1]) else 1
    for ring in ((hop.sender, hop.recipient), *_one_way_rings(traffic, hop, fewest_laps, budgets.window)):
        needed = -(-budgets.chain // len(ring))
        if len(route) >= needed and (laps := _went_round(traffic, novelty, ring, needed, budgets.window)):
            length = f"a chain of {laps * len(ring)} messages"
            return Match(f"{length} round {_spell(ring)} within {span(budgets.window)}", [hop], ring)
    return None


def rate(traffic: Traffic, novelty: Novelty, hop: Hop, budgets: Moderator) -> Match | None:
    route = traffic.route(hop.sender, hop.recipient) if hop.sender else []
    if number := _spent(
        traffic, novelty, lambda most: route[-most:] * (len(route) >= most), budgets.rate, budgets.burst_window
    ):
        return Match(f"{number} messages {_route(hop)} within {span(budgets.burst_window)}", [hop])
    return None


def _spell(ring: tuple[str, ...]) -> str:
    return " -> ".join(map(name, (*ring, ring[0])))


def _relays(traffic: Traffic, sender: str, recipient: str, laps: int, seconds: float) -> bool:
    latest = traffic.route(sender, recipient)[-laps:]
    if len(latest) < laps or abs(traffic.hops[latest[-1]].at - traffic.hops[latest[0]].at) > seconds:
        return False
    back = traffic.route(recipient, sender)
    return 2 * (len(back) - bisect_left(back, latest[0])) < laps


def _one_way_rings(traffic: Traffic, hop: Hop, laps: int, seconds: float) -> Iterator[tuple[str, ...]]:
    """Rings of three or more that start with `hop`, along busy routes with little mail the other way.

    Any three colleagues who all write to each other form a ring; it is the one-way flow that marks a relay.
    """

    def relays(sender: str, recipient: str) -> bool:
        return _relays(traffic, sender, recipient, laps, seconds)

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


def _laps(traffic: Traffic, ring: tuple[str, ...], most: int) -> list[int]:
    """The hops round `ring` that end with the latest, each arriving after the one before it."""
    found = [len(traffic.hops)]
    for step in range(0, -most * len(ring), -1):
        if not (earlier := before(traffic.route(ring[step % len(ring)], ring[(step + 1) % len(ring)]), found[-1], 1)):
            break
        found += earlier
    return found[:0:-1]


RULES = (repeat, thanks, same_body, cycle, chain, rate)


def judge(hops: Iterable[Hop], budgets: Moderator, judged: int = 0) -> Iterator[Detection]:
    """For each of `hops`, given in the hub's order, the first rule that it meets. The first `judged` are context."""
    traffic, clocks = Traffic(), {}
    novelty = Novelty(traffic)
    rules = [rule for rule in RULES if getattr(budgets, rule.__name__)]
    for hop in hops:
        traffic.add(hop)
        clocks[hop.sender or ""] = hop.at
        for rule in rules if len(traffic.hops) > judged else ():
            if match := rule(traffic, novelty, hop, budgets):
                parties = tuple(sorted(match.ring or filter(None, {hop.sender, hop.recipient})))
                own_clocks = {party: clocks[party] for party in (*parties, hop.sender or "") if party in clocks}
                yield Detection(rule.__name__, hop, match.reason, match.surplus, match.counted, parties, own_clocks)
                break
