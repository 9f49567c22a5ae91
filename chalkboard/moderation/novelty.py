"""How much a message says that its recipient has not been told. In doubt, it says something."""

import re
from enum import IntEnum

from chalkboard.moderation import substance
from chalkboard.moderation.substance import Figure, Substance
from chalkboard.moderation.traffic import Hop, Traffic, before

_REMEMBERED = 12  # earlier messages that one is compared with
_PLENTY = 6  # new words that are news in a message of any length
_LONGEST = 16  # words; more do not dilute a new one any further
_WORDS_PER_NEW = 4  # a message with one new word in so many is neither idle nor busy
_BRIEF_RESULT = 2  # words; an answer with more, all its sender's own, only restates
_WORTH_ANSWERING = 0.3  # the idleness below which a bare answer is of use


class Says(IntEnum):
    NOTHING = 0
    AN_ANSWER = 1  # nothing of its own, but it is the first word on something new: "Fixed."
    SOME_WORDS = 2  # a few new ones, or known ones in a new way
    THE_NEXT_NUMBER = 3
    NEWS = 4


def _people(hop: Hop) -> frozenset[str]:
    """Its two addresses, whole and in parts."""
    both = f"{hop.sender} {hop.recipient}"
    return frozenset(re.split(r"[ #~]", both) + re.findall(r"[^\W\d_]{2,}", both))


def _keeps_time(figure: Figure, earlier: Figure, passed: float) -> bool:
    """Whether it has gone up by about the time that has passed, like a timestamp, or doubled, like a back-off."""
    if figure.seconds is not None and earlier.seconds is not None:
        gain, rounding = figure.seconds - earlier.seconds, 60 if figure.text.count(":") == 1 else 1
        return gain > 0 and (passed / 3 <= gain <= 3 * passed + rounding or gain == earlier.seconds)
    if passed < 10 or not all(re.fullmatch(r"\d{2,13}", each.text) for each in (figure, earlier)):
        return False
    gain = int(figure.text) - int(earlier.text)  # with no unit, it must keep very good time
    return any(abs(gain / unit - passed) <= passed / 20 for unit in (1, 1000))


class Novelty:
    """Messages are known by their positions. One is read only when a rule asks about it, which for most is never."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic, self._hops = traffic, traffic.hops
        self._glances: dict[int, bool] = {}
        self._wholes: dict[int, Substance] = {}
        self._new: dict[int, frozenset[str]] = {}
        self._alone: dict[int, Says] = {}
        self._verdicts: dict[int, Says] = {}

    def of(self, position: int) -> Says:
        if position not in self._verdicts:
            says = self._by_itself(position)
            if says < Says.NEWS and self._settles_another(position):
                says = Says.NEWS
            elif not says and any(self._is_news(at) or self._settles_another(at) for at in self.prompts(position)):
                says = Says.AN_ANSWER
            self._verdicts[position] = says
        return self._verdicts[position]

    def is_plainly_new(self, position: int) -> bool:
        """Most mail shows a new word at a glance, and then need not be read."""
        if position not in self._glances:
            hop, earlier = self._hops[position], self._traffic.at(self._earlier(position))
            known = " ".join(
                [f"{hop.sender} {hop.recipient}", *(text for each in earlier for text in (each.topic, each.body))]
            )
            self._glances[position] = substance.shows_a_new_word(hop.body or hop.topic, known)
        return self._glances[position]

    def idleness(self, position: int) -> float:
        """From 1 for a message that says nothing, to -0.5 for one whose words are mostly new."""
        return {Says.NOTHING: 1, Says.AN_ANSWER: 0.5}.get(self.of(position)) or self._thinness(position)

    def read(self, hop: Hop, text: str) -> Substance:
        return substance.read(text, _people(hop))

    def text(self, position: int) -> Substance:
        """Its body, or else its subject."""
        hop = self._hops[position]
        return self.read(hop, hop.body or hop.topic)

    def whole(self, position: int) -> Substance:
        if position not in self._wholes:
            hop = self._hops[position]
            subject, body = self.read(hop, hop.topic), self.read(hop, hop.body)
            self._wholes[position] = self.text(position)._replace(
                words=subject.words | body.words,
                names=subject.names | body.names,
                figures=subject.figures + body.figures,
            )
        return self._wholes[position]

    def new_words(self, position: int) -> frozenset[str]:
        if position not in self._new:
            self._new[position] = self.whole(position).words.difference(*(each.words for each in self._known(position)))
        return self._new[position]

    def prompts(self, position: int) -> list[int]:
        """What its sender has had from its recipient, or on its topic, since it last wrote to that recipient."""
        hop, last = self._hops[position], max(self._own(position), default=-1)
        since = (at for at in before(self._traffic.received[hop.sender], position, _REMEMBERED) if at > last)
        return [at for at in since if self._hops[at].sender == hop.recipient or self._hops[at].topic == hop.topic]

    def _own(self, position: int) -> list[int]:
        hop = self._hops[position]
        return before(self._traffic.route(hop.sender, hop.recipient), position, _REMEMBERED)

    def _known(self, position: int) -> list[Substance]:
        return [*map(self.whole, self._earlier(position))]

    def _earlier(self, position: int) -> list[int]:
        """What passed between the two or in the thread, and what the recipient itself last wrote to anyone."""
        traffic, hop = self._traffic, self._hops[position]
        found = {
            *before(traffic.between(hop), position, _REMEMBERED),
            *before(traffic.threads[hop.thread or hop.id], position, _REMEMBERED),
            *before(traffic.sent[hop.recipient], position, 2),
        }
        return [at for at in found if self._hops[at].id != hop.id]

    def _fresh(self, position: int) -> float:
        """Its new words, weighed: more for one that names a thing, less for one among manners or that others used."""
        said, new = self.whole(position), self.new_words(position)
        echoed = said.words.difference(new, *(self.whole(at).words for at in self._own(position)))
        fresh = len(new) + len(new & said.things) / 2 + len(echoed) / 4
        return max(fresh - said.talk / 2, fresh / 4, 0.4)

    def _thinness(self, position: int) -> float:
        return max(-0.5, 1 - _WORDS_PER_NEW * self._fresh(position) / min(_LONGEST, self.whole(position).size or 1))

    def _is_news(self, position: int) -> bool:
        says = self._by_itself(position)
        return says > Says.SOME_WORDS or (bool(says) and self._thinness(position) < _WORTH_ANSWERING)

    def _settles_another(self, position: int) -> bool:
        """Whether it is the first answer to one of several requests, and not to the latest."""
        hop = self._hops[position]
        if not hop.in_reply_to or any(self._hops[at].in_reply_to == hop.in_reply_to for at in self._own(position)):
            return False
        if (parent := self._traffic.with_id.get(hop.in_reply_to, position)) >= position:
            return True  # it is out of sight
        asker = self._hops[parent].sender
        latest = [self._hops[at].id for at in before(self._traffic.route(asker, hop.sender), position, 1)]
        return asker != hop.sender and latest != [hop.in_reply_to] and self._is_news(parent)

    def _by_itself(self, position: int) -> Says:
        if position not in self._alone:
            self._alone[position] = self._weigh(position)
        return self._alone[position]

    def _weigh(self, position: int) -> Says:
        new, new_names = self.new_words(position), self.whole(position).names
        if new_names.difference(*(each.names for each in self._known(position))):
            return Says.NEWS
        if figures := self._in_figures(position):
            return Says.NEWS if new else figures
        if new:
            return Says.NEWS if self._fresh(position) > _PLENTY else Says.SOME_WORDS
        return Says.NOTHING if self._was_said(position) else Says.SOME_WORDS

    def _was_said(self, position: int) -> bool:
        """For a message whose words are all known: whether they add up to nothing new."""
        own, said, body = self._own(position), self.whole(position), self.text(position)
        if not own:
            return not (body.words or body.names)
        earlier = [*map(self.whole, own)]
        *_, last, now = tunes = [re.sub(r"\d+", "", self._hops[at].body).split() for at in (*own[-2:], position)]
        # A sender who has been saying one thing and now says another may mean it, even in words that we cannot weigh.
        if own[1:] and tunes[0] == last != now:
            return False
        if len(now) == len(last) > 1 and sum(map(str.__ne__, now, last)) == 1 and said.words - earlier[-1].words:
            return False  # one form with another value: "API is up" after "API is down"
        if not (body.words or body.names):
            return any(said.words <= each.words for each in earlier)
        is_restated = len(body.words) > _BRIEF_RESULT and said.mood != "denies" and bool(self.prompts(position))
        stated = (each for each in earlier if each.mood == "states")
        if said.mood in ("asks", "defers") or (is_restated and any(said.deeds <= each.deeds for each in stated)):
            return not (said.words | said.names).difference(*(each.words | each.names for each in earlier))
        # "Tested." is not "Testing.", and "Ready." is neither "Not ready." nor "I will say when it is ready."
        return any(
            said.mood == each.mood
            and said.words <= each.words
            and said.deeds <= each.deeds
            and said.names <= each.names
            for each in earlier
        )

    def _in_figures(self, position: int) -> Says:
        hop, said, own = self._hops[position], self.whole(position), self._own(position)
        if not said.figures:
            return Says.NOTHING
        seen = {figure.text for each in self._known(position) for figure in each.figures}
        heard = before(self._traffic.received[hop.sender], position, 1)
        counted = seen | {figure.text for at in heard for figure in self.whole(at).figures}
        clocks = [(figure, hop.at - self._hops[at].at) for at in own[-3:] for figure in self.whole(at).figures[:8]]
        # In a report of a fixed form, a value that changes is news even if it has been seen before.
        forms = (each.figures for each in map(self.whole, reversed(own)) if each.words == said.words)
        last = next((form for form in forms if len(form) == len(said.figures)), None)
        most = Says.NOTHING
        for place, figure in enumerate(said.figures):
            is_old = figure.text == last[place].text if last else figure.text in seen
            if is_old or figure.times_a_failure or any(_keeps_time(figure, *clock) for clock in clocks):
                continue
            digits = re.fullmatch(r"(\d{1,9})(?:st|nd|rd|th)?", figure.text)
            is_next = bool(digits and str(int(digits[1]) - 1) in counted)
            if digits and figure.is_tally and (is_next or int(digits[1]) <= len(own) + 1):
                continue
            if figure.is_share or not is_next:
                return Says.NEWS
            most = Says.THE_NEXT_NUMBER
        return most
