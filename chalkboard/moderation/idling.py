"""Whether a run of messages, ending with the latest, has stopped saying anything. One with news never ends it."""

from bisect import bisect_left
from collections import Counter
from itertools import chain, groupby

from chalkboard.moderation.novelty import Novelty, Says
from chalkboard.moderation.traffic import BRIEF, Hop, Traffic

_IDLE_SHARE = 0.8
_CIRCLING_IDLE_SHARE = 0.45
_CIRCLING_NEW_SHARE = 0.4  # of a sender's words that name something


def idle_end(traffic: Traffic, novelty: Novelty, positions: list[int], needed: int) -> list[int]:
    """The shortest end of `positions` that is nearly as idle as `needed` messages with nothing new."""
    if len(positions) < needed or novelty.is_plainly_new(positions[-1]) or novelty.of(positions[-1]):
        return []
    score, bare, last = 0.0, Counter[str | None](), novelty.text(positions[-1])
    ends_in_manners = not (last.words or last.names or last.figures) and last.mood in ("states", "denies")
    for taken, position in enumerate(reversed(positions), 1):
        if novelty.of(position) > Says.SOME_WORDS:
            break
        # Work in few new words, and the thanks that end it, do not add up to a loop.
        said, idleness = novelty.text(position), novelty.idleness(position)
        is_work = len(said.words) > said.talk or (said.mood != "states" and said.things & novelty.new_words(position))
        score += -0.5 if ends_in_manners and is_work else idleness
        # Where one party brings a new word each time, the other may well have nothing to say but "OK".
        bare[traffic.hops[position].sender] += not novelty.new_words(position)
        if taken >= needed and score >= needed * _IDLE_SHARE and all(bare.values()):
            return positions[-taken:]
    return []


def circles(traffic: Traffic, novelty: Novelty, run: list[int]) -> bool:
    """Whether each sender keeps coming back to the same things, however freshly worded, and gets no further."""

    def moves_on(at: int) -> bool:
        return bool(novelty.new_words(at) & (novelty.text(at).things | novelty.text(at).deeds))

    last = novelty.text(run[-1])
    if moves_on(run[-1]) or not (last.words or last.names) or novelty.idleness(run[-1]) < _IDLE_SHARE:
        return False
    if any(novelty.of(at) > Says.SOME_WORDS for at in reversed(run)) or sum(map(moves_on, run)) > len(run) // 4:
        return False
    new, used = Counter[str | None](), Counter[str | None]()
    for at in run:
        said = novelty.text(at)
        new[traffic.hops[at].sender] += len(novelty.new_words(at) & said.words)
        used[traffic.hops[at].sender] += len(said.words | said.names)
    is_reworded = all(new[sender] <= _CIRCLING_NEW_SHARE * used[sender] for sender in used)
    return is_reworded and sum(map(novelty.idleness, run)) >= _CIRCLING_IDLE_SHARE * len(run)


def unbroken(traffic: Traffic, positions: list[int], seconds: float) -> list[int]:
    """Those since a sender was last silent for so long. The same exchange each day is a routine."""
    later: dict[str | None, float] = {}
    for taken, hop in enumerate(traffic.at(reversed(positions))):
        if later.get(hop.sender, hop.at) - hop.at > seconds:
            return positions[len(positions) - taken :]
        later[hop.sender] = hop.at
    return positions


def monologue(traffic: Traffic, novelty: Novelty, positions: list[int], budget: int, seconds: float) -> list[Hop]:
    """Those that say nothing, if one sender's `positions` end with a message and then only more of the same."""
    if len(positions) < budget:
        return []
    now = traffic.hops[-1].at
    latest = [at for at in positions[-2 * budget :] if abs(now - traffic.hops[at].at) <= seconds]
    is_unprompted = len(latest) == 2 * budget and not any(map(novelty.prompts, latest[1:]))
    if is_unprompted and circles(traffic, novelty, latest[1:]):
        return traffic.at(latest[-1:])
    run = idle_end(traffic, novelty, latest[1:], budget - 1)
    prompts = [*filter(None, map(novelty.prompts, run))]
    is_dialogue = 2 * len(prompts) > len(run)
    if is_dialogue or any(novelty.new_words(at) or novelty.of(at) > Says.SOME_WORDS for at in chain(*prompts)):
        return []
    return traffic.at(at for at in run if not novelty.of(at))


def dialogue(traffic: Traffic, novelty: Novelty, budget: int, seconds: float) -> int:
    """For how many turns the latest hop's two parties have said nothing, if that is `budget` or more."""

    def turns(positions: list[int]) -> int:
        return len(list(groupby(hop.sender for hop in traffic.at(positions))))

    latest = traffic.between(traffic.hops[-1])[-3 * budget :]
    if len(latest) < budget or turns(latest := unbroken(traffic, latest, seconds)) < budget:
        return 0
    if turns(run := latest[-budget - 2 :]) == budget + 2 and circles(traffic, novelty, run):
        return len(run)
    if novelty.is_plainly_new(latest[-1]):
        return 0
    if turns(latest[-budget:]) == budget and _only_number_each_other(novelty, latest[-budget:]):
        return budget
    if _is_a_chorus(traffic, novelty, latest, budget):
        return turns(latest[-budget:])
    run = idle_end(traffic, novelty, latest, budget)
    while run and turns(run) < budget:
        run = idle_end(traffic, novelty, latest, len(run) + 1)
    return turns(run)


def _is_a_chorus(traffic: Traffic, novelty: Novelty, latest: list[int], budget: int) -> bool:
    """Whether these two have gone idle, and one of them is having the same empty exchange with others."""
    hop = traffic.hops[-1]
    if any(novelty.of(at) > Says.AN_ANSWER for at in reversed(latest[1 - budget :])):
        return False
    for party in (hop.sender, hop.recipient):
        mail = sorted({*traffic.sent[party][-budget:], *traffic.received[party][-budget:]})[-budget:]
        if not any(novelty.of(at) or traffic.hops[at].topic != hop.topic for at in mail):
            return True
    return False


def _only_number_each_other(novelty: Novelty, turns: list[int]) -> bool:
    """As two help desks do: each thanks the other under its own next number, and neither takes up the other's."""
    if any(novelty.of(at) != Says.THE_NEXT_NUMBER or not novelty.text(at).talk for at in reversed(turns)):
        return False
    one, other = ({figure.text for at in turns[side::2] for figure in novelty.whole(at).figures} for side in (0, 1))
    return one.isdisjoint(other)


def is_cover_note(traffic: Traffic, novelty: Novelty, run: list[int]) -> bool:
    """Whether one body is a cover note for different subjects, or a refrain between reports that have news."""
    hop, route = traffic.hops[-1], traffic.route(traffic.hops[-1].sender, traffic.hops[-1].recipient)
    threads = {each.thread for each in traffic.at(run) if each.thread}
    between = (at for at in route[bisect_left(route, run[0]) :] if at not in run and traffic.hops[at].thread in threads)
    if any(map(novelty.of, between)):
        return True
    body, known, naming = novelty.read(hop, hop.body), set[str](), 0
    for each in traffic.at(run):
        subject = novelty.read(each, each.topic)
        # Figures that count up from the start may number nothing but the messages.
        is_numbering = not each.of_task and bool(body.words) and len(subject.words) < 2
        figures = {
            figure.text
            for figure in subject.figures
            if figure.seconds is None and not figure.is_tally
            if figure.is_share or not (is_numbering and figure.text in map(str, range(len(traffic.same_bodies) + 1)))
        }
        new_words, new_names = subject.words - known - body.words, (subject.names | figures) - known
        names_more = bool(new_names or (new_words and (len(subject.words) > 1 or len(hop.body) <= BRIEF)))
        naming += names_more
        known |= subject.words | subject.names | figures
    return names_more or 2 * naming > len(run)
