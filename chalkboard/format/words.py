"""Text as the index sees it: words, with each punctuation mark and each Chinese or Japanese character as a word.

A term then becomes a phrase of those, which is how `C++` and `导出` are found exactly, with no syntax to get wrong.
"""

import re
import unicodedata

from chalkboard.base import Refused, one_line, tip

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which spaces do not mark off what people search for.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(rf"{_LETTER}+|[^\s\x00-\x1f\ud800-\udfff]")
_ACCENT = re.compile("[\u0300-\u036f]")
_SYNTAX = re.compile(r'"([^"]*)"|([()])|([^\s()"]+)|(")')
_OPERATORS = ("AND", "OR", "NOT")
_STEM = 4  # a word this long also finds the words that it begins
_BEFORE, _EXCERPT = 50, 180

Excerpt = list[tuple[str, bool]]  # pieces of text, each with whether it matched


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def split(text: str) -> list[str]:
    return _WORD.findall(_fold(text))


class Terms:
    """What was typed, as an FTS5 expression and as a pattern for excerpts."""

    def __init__(self, text: str, syntax: bool) -> None:
        self._phrases: list[tuple[list[str], bool]] = []
        parts = self._with_syntax(text) if syntax else [self._literal(term) for term in text.split()]
        self.expression = " ".join(filter(None, parts))

    def _literal(self, term: str, prefix: bool | None = None) -> str:
        words = split(term)
        if not words:
            return ""
        if prefix is None:
            prefix = len(words[-1]) >= _STEM and words[-1].isalpha()
        self._phrases.append((words, prefix))
        return '"' + " ".join(words).replace('"', '""') + '"' + "*" * prefix

    def _with_syntax(self, text: str) -> list[str]:
        parts: list[str] = []
        for phrase, bracket, word, lone_quote in _SYNTAX.findall(text):
            if bracket or word in _OPERATORS:
                part = bracket or word
            else:
                part = self._literal(phrase or word.removesuffix("*"), word.endswith("*"))
            # FTS5 joins phrases by itself, but not brackets.
            if part and parts and parts[-1] not in (*_OPERATORS, "(") and part not in (*_OPERATORS, ")"):
                parts.append("AND")
            parts += [part] if part else []
            if lone_quote or parts.count(")") > parts.count("("):
                raise bad_syntax()
        return parts

    def _pattern(self) -> re.Pattern[str]:
        patterns = []
        for words, prefix in sorted(self._phrases, key=lambda phrase: -len(phrase[0])):
            start = "(?<![a-z0-9])" * words[0][0].isascii() * words[0].isalnum()
            end = "[a-z0-9]*" if prefix else "(?![a-z0-9])" * words[-1][-1].isascii() * words[-1].isalnum()
            patterns.append(start + r"\s*".join(map(re.escape, words)) + end)
        return re.compile("|".join(patterns) or "(?!)")

    def excerpt(self, subject: str, body: str) -> Excerpt:
        """One line around the first match in the body, or else in the subject."""
        pattern = self._pattern()
        for text in (body, subject):
            # One character for one, so that positions carry over.
            folded = text.translate({ord(letter): (_fold(letter) or letter)[0] for letter in set(text)})
            if first := pattern.search(folded):
                start = max(0, first.start() - _BEFORE)
                end = min(len(text), start + _EXCERPT)
                nearby = pattern.finditer(folded, first.start(), end + _EXCERPT)
                spans = [match.span() for match in nearby if match.start() < end]
                return _pieces(text, start, max(end, spans[-1][1] if spans else 0), spans)
        return _pieces(body, 0, min(len(body), _EXCERPT), [])


def _pieces(text: str, start: int, end: int, spans: list[tuple[int, int]]) -> Excerpt:
    pieces, position = [("…", False)] if start else [], start
    for first, last in spans:
        pieces += [(text[position:first], False), (text[first:last], True)]
        position = last
    pieces.append((text[position:end].rstrip() + "…" * bool(text[end:].strip()), False))
    return [(one_line(re.sub(r"\s+", " ", piece)), matched) for piece, matched in pieces if piece]


def bad_syntax() -> Refused:
    return Refused(
        "That is not a valid query.",
        'Write it like: "exact phrase" AND (this OR that*) NOT other.'
        + tip("syntax", " Without {}, all text is literal."),
        code="bad_query",
    )
