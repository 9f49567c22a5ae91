"""The roster's names as people write them: `aim-claude`, `the AIM Claude team`, `@claude`, `everyone`."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from chalkboard.base import Refused, do, first_few, one_line

_WORD = r"\w+(?:[-.#+~]\w+)*"
_TITLE = r"(?:team|agent|group|bot|folks|people|devs|developers|crew)\b"
_ONE_WORD = re.compile(rf"\s*[@`]*({_WORD})`?")
_BEFORE = re.compile(r"\s*(?:both\s+)?(?:(?:the|our|my)\s+)?", re.IGNORECASE)
_TITLED = re.compile(rf"\s*{_TITLE}(?![-.#+~]\w)|\s+teams\b", re.IGNORECASE)
_EVERYONE = re.compile(
    r"\s*(?:(?:every(?:one|body)|all)\s+(?:on|in|at|of)\s+(?!the (?:teams|agents|hub|swarm)\b)(?P<within>)"
    r"|(?:every(?:one|body)(?: else)?(?: (?:on|in) the (?:hub|swarm))?|(?:every|each) (?:team|agent)"
    r"|the (?:whole )?swarm|all (?:of )?(?:the )?(?:other )?(?:teams|agents))\b)",
    re.IGNORECASE,
)
_MOST_WORDS = 4
_MOST_LISTED = 12


class Named(NamedTuple):
    """A name in a sentence. It is clear if it has exactly one candidate and is not just a near miss."""

    words: str
    candidates: tuple[str, ...]
    near_miss: bool
    end: int

    @property
    def clear(self) -> bool:
        return len(self.candidates) == 1 and not self.near_miss


class Names:
    def __init__(self, recipients: Mapping[str, str]) -> None:
        """`recipients` maps each address, alias and group to the name that mail is sent to."""
        self.recipients = sorted(set(recipients.values()))
        self._exact = {name.casefold(): target for name, target in recipients.items()}
        self._whole: dict[str, set[str]] = {}
        self._parts: dict[str, set[str]] = {}
        for name, target in self._exact.items():
            self._whole.setdefault(_folded(name), set()).add(target)
            if not re.search("[#+~]", name):
                for part in _folded(name).split("-"):
                    self._parts.setdefault(part, set()).add(target)

    def at(self, text: str, start: int) -> Named:
        """The name that begins at `start`, with any article before it and `team` after it."""
        if everyone := _EVERYONE.match(text, start):
            if everyone["within"] is not None:
                return self.at(text, everyone.end())
            if "all" in self._exact:
                return Named(everyone[0].strip(), ("all",), False, everyone.end())
        start = _skip(_BEFORE, text, start)
        tries = [self._name(text, position) for position in (start, _skip(_TITLED, text, start))]
        # `team blue` is `blue`, unless the roster has `team-blue`.
        found = max(tries, key=lambda named: (bool(named.candidates), named.end))
        return found._replace(end=_skip(_TITLED, text, found.end))

    def mentioned(self, text: str) -> set[str]:
        """Everyone whom `text` names clearly, in any role."""
        found: set[str] = set()
        end = 0
        for word in re.finditer(_WORD, text):
            if word.start() >= end and (named := self.at(text, word.start())).clear:
                end = named.end
                # Alone, `all` is nearly always the ordinary word.
                found.update(() if named.words.casefold() == "all" else named.candidates)
        return found

    def unclear(self, cause: str, candidates: Iterable[str] = ()) -> Refused:
        choices = list(dict.fromkeys(candidates)) or self.recipients
        listed = first_few(choices, _MOST_LISTED)
        return Refused(
            f"{cause} Candidates: {listed or 'none yet'}.",
            'Nothing was sent. Write "Tell NAME that ...", or run: ' + do("mail send", "TO", "SUBJECT", "BODY"),
            code="unclear_recipient",
            details={"suggestions": choices[:_MOST_LISTED]},
        )

    def require(self, named: Named) -> str:
        if named.clear:
            return named.candidates[0]
        if not named.words:
            raise self.unclear("The sentence names no recipient.")
        problem = "is not on the roster" if named.near_miss or not named.candidates else "could mean several recipients"
        raise self.unclear(f"'{one_line(named.words, 60)}' {problem}.", named.candidates)

    def _name(self, text: str, start: int) -> Named:
        phrases: list[tuple[str, int]] = []
        position = start
        while len(phrases) < _MOST_WORDS and (word := _ONE_WORD.match(text, position)):
            position = word.end()
            phrases.append((f"{phrases[-1][0]} {word[1]}" if phrases else word[1], position))
        if not phrases:
            return Named("", (), False, start)
        for length in range(len(phrases), 0, -1):
            words, end = phrases[length - 1]
            if whole := self._whole_name(words):
                # `aim claud` is a slip for `aim-claude`, not a message to `aim` that begins "claud".
                if length < len(phrases) and (longer := self._longer(words, phrases[length][0])):
                    return Named(phrases[length][0], (*longer, *whole), True, phrases[length][1])
                return Named(words, whole, False, end)
        words, end = phrases[0]
        if partly := self._parts.get(_folded(words)):
            slip = len(phrases) > 1 and bool(self._longer(words, phrases[1][0]))
            return Named(phrases[slip][0], tuple(sorted(partly)), slip, phrases[slip][1])
        return Named(words, self._near(words, self._whole) or self._near(words, self._parts), True, end)

    def _whole_name(self, words: str) -> tuple[str, ...]:
        if exact := self._exact.get(words.casefold()):
            return (exact,)
        return tuple(sorted(self._whole.get(_folded(words), ())))

    def _longer(self, words: str, with_next: str) -> tuple[str, ...]:
        prefix = _folded(words) + "-"
        endings = {
            name.removeprefix(prefix): targets for name, targets in self._whole.items() if name.startswith(prefix)
        }
        return self._near(with_next[len(words) + 1 :], endings)

    @staticmethod
    def _near(words: str, among: dict[str, set[str]]) -> tuple[str, ...]:
        close = difflib.get_close_matches(_folded(words), among, cutoff=0.75)
        return tuple(target for name in close for target in sorted(among[name]))


def _folded(name: str) -> str:
    return re.sub(r"[\s_.-]+", "-", name.casefold())


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
