"""A message's text, taken apart into what could be news: words that name something, and figures."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

LONGEST = 2000  # characters of a body that are read; a digest stands for the rest
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Chinese
_HAN = "[\u3400-\u9fff]"
_HIRAGANA = "[\u3040-\u309f]"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])"
_TOKEN = (
    r"(?P<clock>(?:\d{4}-\d\d-\d\d[t ])?\b\d\d?:\d\d(?::\d\d)?(?:\.\d+)?z?|\d{4}-\d\d-\d\dt[\d:.]+z?)"
    r"|(?P<span>(?:\d+(?:\.\d+)? ?(?:h(?:ours?|rs?)?|m(?:in\w*)?|s(?:e[ck]\w*)?|分钟|分|秒)(?![a-z]) ?)+)"
    rf"|(?P<number>\d+(?:[.,]\d+)*(?:st|nd|rd|th)?(?![_./-]?[a-z]|\d))"
    rf"|(?P<word>{_LETTER}+(?:[./-]{_LETTER}+)*)"
    rf"|(?P<unspaced>[{_UNSPACED}]+)"
    r"|(?P<sign>[<=!+*&|]=|[<+]|&&|[\u2190-\u2bff\U0001f300-\U0001f3fa\U0001f400-\U0001faff])"
)
# What a program stamps on each message that it sends, whatever the message says.
_STAMPED = "req(?:uest)?|trace|correlation|message|msg|session|alert|event"
_STAMP = rf"\b(?:(?:{_STAMPED})[ _-]?id|nonce|pid|ref)\W{{1,3}}[\w-]*\d[\w-]*"
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ure|(?<=\w{5})al|(?<=\w{4})ly)?e?s?$")
_PLAIN_WORD = r"(?<!\S)(?<!\d )[a-z]{4,}(?=[.,:;!?]?(?!\S))"  # and no unit
_PLAIN_NAME = r"(?<![^\s`(])[a-z][a-z0-9]*[_./][a-z][a-z_./]*[a-z](?![\w=:-])"  # a path or an identifier
_ROOT = 5  # letters, and one more in English
_TERSE = 6  # words; in so few, even "the page" names something
_SECONDS = {"h": 3600, "m": 60, "分": 60}

Mood = Literal["states", "denies", "asks", "defers"]


class Language(NamedTuple):
    common: frozenset[str]  # with all of the following but the last three
    talk: frozenset[str]
    asks: frozenset[str]
    counts: frozenset[str]
    denies: frozenset[str]
    defers: frozenset[str]
    points: frozenset[str]
    still: frozenset[str]
    order: frozenset[str]
    reruns: frozenset[str]
    fails: frozenset[str]


class Figure(NamedTuple):
    text: str
    seconds: float | None = None  # if it is a time of day or a length of time
    is_tally: bool = False  # should it go up by one, it numbers messages and not work
    is_share: bool = False  # of a stated whole
    times_a_failure: bool = False  # when, or after how long, which differs at each try


class Substance(NamedTuple):
    size: int  # in words, of every kind
    talk: int  # how many of them are manners, or about the conversation
    words: frozenset[str]  # stems of those that are not common
    things: frozenset[str]  # those that follow an article
    deeds: frozenset[str]  # those in the past tense
    names: frozenset[str]  # paths, identifiers, hashes and versions
    figures: tuple[Figure, ...]
    mood: Mood


@lru_cache(8192)
def _stem(word: str) -> str:
    if "가" <= word[0] <= "힣":
        return word[:2]
    if len(word) > 4 and word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    stem = word[: ending.start()] if (ending := _ENDING.search(word)) else word
    is_doubled = len(stem) > 2 and stem[-1] == stem[-2] and stem.isascii()
    return (stem[:-1] if is_doubled or (len(stem) > 3 and stem[-1] == "s") else stem)[:7]


@cache
def _listed() -> list[str]:
    return re.sub("#.*", "", Path(__file__).with_name("common_words.txt").read_text(encoding="utf-8")).split()


@cache
def _listed_in_order() -> list[str]:
    return sorted(_listed())


@cache
def _languages() -> dict[str, Language]:
    found: dict[str, dict[str, set[str]]] = {}
    language = kind = ""
    for word in _listed():
        if word.startswith("["):
            found[language := word.strip("[]")] = defaultdict(set)
        elif word.endswith(":"):
            kind = word[:-1]
        else:
            found[language][kind].add(_stem(word.casefold()))
    return {
        name: Language(
            frozenset().union(*(words for kind, words in kinds.items() if kind not in Language._fields[-3:])),
            *(frozenset(kinds[kind]) for kind in Language._fields[1:]),
        )
        for name, kinds in found.items()
    }


def _cut(run: str, language: Language) -> list[str]:
    """Text without spaces, as its common words and, between them, each ideogram and each pair of other letters."""
    pieces, rest, at = [], "", 0
    while at <= len(run):
        known = next((word for size in range(6, 0, -1) if (word := run[at : at + size]) in language.common), "")
        if known or at == len(run):
            for part in re.findall(f"{_HAN}|(?:(?!{_HAN}).)+", rest):
                pieces += [part[start : start + 2] for start in range(max(len(part) - 1, 1))]
            pieces += [known] * bool(known)
            rest = ""
        else:
            rest += run[at]
        at += len(known) or 1
    return pieces


def _seconds(kind: str, text: str) -> float:
    if kind == "span":
        return sum(float(size) * _SECONDS.get(unit, 1) for size, unit in re.findall(r"([\d.]+) ?(\D)", text))
    day = int(text[8:10]) if "-" in text else 0
    parts = re.findall(r"\d+", text[11:] if "-" in text else text)
    return 86400 * day + sum(int(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=False))


def _tokens(text: str, people: frozenset[str]) -> tuple[list[tuple[str, str, re.Match[str]]], Language]:
    """The kind, stem and place of each, and the language that they are in."""
    languages, tokens = _languages(), []
    unspaced = languages["ja" if re.search(_HIRAGANA, text) else "zh"]
    for match in re.finditer(_TOKEN, text):
        kind, word = match.lastgroup or "", match[0]
        if word in people:
            continue
        if kind == "unspaced":
            tokens += [("word", piece, match) for piece in _cut(word, unspaced)]
        elif kind == "word" and not word.isalpha() and re.search(r"[\d_./]", word):
            tokens.append(("name", word, match))
        elif kind == "word":
            parts = (
                [word]
                if "-" not in word or (_stem(word) in languages["en"].common and len(word) < 10)
                else word.split("-")
            )
            tokens += [("word", _stem(part), match) for part in parts]
        else:
            tokens.append(("word" if kind == "sign" else kind, word.strip(), match))
    stems = {stem for _, stem, _ in tokens}
    return tokens, max(languages.values(), key=lambda language: len(stems & language.common))


def _is_common_anywhere(stem: str) -> bool:
    """Without the cost of taking the stem of every word that is listed."""
    listed = _listed_in_order()
    near = listed[bisect_left(listed, stem[:-1]) : bisect_left(listed, stem[:-1] + "~")]
    return any(_stem(word) == stem for word in near)


def shows_a_new_word(text: str, earlier: str) -> bool:
    """A glance, many times cheaper than `read`. False means only that it takes reading to tell."""
    if any(name not in earlier for name in re.findall(_PLAIN_NAME, text)):
        return True
    stems = (_stem(match[0]) for match in re.finditer(_PLAIN_WORD, text) if match[0] not in earlier)
    return any(stem[:_ROOT].rstrip("y") not in earlier and not _is_common_anywhere(stem) for stem in stems)


def _figure(text: str, match: re.Match[str], is_counted: bool, is_standstill: bool) -> Figure:
    before, after = text[max(0, match.start() - 2) : match.start()], text[match.end() : match.end() + 6]
    is_share = bool(re.match(r" ?(?:%|/ ?\d|of \d)", after))
    is_aside = bool(re.search(r"[(\[]#?$", before) and re.match(r"[)\]]", after))
    return Figure(match[0], None, is_counted or is_aside or (is_standstill and not is_share), is_share)


def _mood(text: str, stems: list[str], language: Language) -> Mood:
    if not language.denies.isdisjoint(stems):
        return "denies"
    if "?" in text or not language.asks.isdisjoint(stems):
        return "asks"
    return "states" if language.defers.isdisjoint(stems) and language.still.isdisjoint(stems) else "defers"


@lru_cache(1024)
def read(text: str, people: frozenset[str] = frozenset()) -> Substance:
    """`text` is folded. To name one of `people` is only to greet them."""
    text = re.sub(r"\b(?:ca|wo|(\w+))n['’]t\b", r"\1 not", re.sub(_STAMP, " ", text[: 2 * LONGEST]))
    text = re.sub(r"(?<=\w)['’](?:s|re|ll|ve|d|m)\b", "", text)
    tokens, language = _tokens(text, people)
    stems = ["", *(stem for _, stem, _ in tokens), ""]
    mood, is_standstill = _mood(text, stems, language), not language.still.isdisjoint(stems)
    counts = language.counts if mood == "states" else language.counts | language.talk
    has_failed = any(stem in language.fails and word not in ("0", *language.denies) for word, stem in pairwise(stems))
    counts |= language.reruns if has_failed else frozenset()
    found: dict[str, set[str]] = {"words": set(), "things": set(), "deeds": set(), "names": set()}
    figures, talk = [], 0
    for before, (kind, stem, match), after in zip(stems, tokens, stems[2:], strict=False):
        if kind == "name":
            found["names"].add(stem)
        elif kind == "number":
            is_counted = not counts.isdisjoint((*before.split("_"), after))
            figures.append(_figure(text, match, is_counted, is_standstill))
        elif kind != "word":
            figures.append(Figure(stem, _seconds(kind, stem), times_a_failure=has_failed))
        elif stem in language.talk or (not stem.isalpha() and stem in _languages()["en"].talk):
            talk += 1
        elif stem not in language.common and not (stem in language.order and after in counts):
            found["words"].add(stem)
            found["things"] |= {stem} if before in language.points else set()
            found["deeds"] |= {stem} if match[0].endswith("ed") else set()
        elif before in language.points and len(tokens) <= _TERSE and stem not in language.still:
            found["words"].add(stem)
            found["things"].add(stem)
    # Endings that we do not know are cut off by length.
    length = _ROOT + (language is _languages()["en"])
    names = frozenset(found.pop("names"))
    words, things, deeds = (frozenset(stem[:length] for stem in stems) for stems in found.values())
    return Substance(len(tokens), talk, words, things, deeds, names, tuple(figures), mood)
