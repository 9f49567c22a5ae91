"""Telling a pleasantry from a message that says something. English only: other loops run into the chain budget."""

import re

_CORE_WORDS = """
    ack acked acknowledge acknowledged acknowledgement acknowledging acknowledgment anytime appreciate appreciated
    bye cheers confirmation confirmed confirming glad goodbye grateful kind likewise noted ok okay pleasure receipt
    received roger thank thanks thx understood welcome 👍 🙏
"""
_FILLER_WORDS = """
    a about absolutely again all also always am an and any anything are as at back be been best by can
    collaborating collaboration continued course d day do else for forward from further good got great happy have
    hello help helpful helping here hesitate hi i if in indeed is it just know let ll look looking lot lovely m mail
    many me message mine more most much my need needed next nice no not note of on out please problem quick re reach
    really regards reply response right s same should so sounds standing support sure t take team that the there
    this time to together too truly us ve very we well will with wonderful words work working worries you your yours
"""
_CORE = frozenset(_CORE_WORDS.split())
_FILLER = frozenset(_FILLER_WORDS.split())
_LONGEST = 400


def is_courtesy(text: str, names: str = "") -> bool:
    """Whether folded `text` only thanks or acknowledges. Words of `names` are greetings, not content."""
    if len(text) > _LONGEST or re.search(r"[?`/_=]", text):
        return False
    greeted = set(re.findall(r"\w+", names))
    words = [word for word in re.findall(r"\w+|[👍🙏]", text) if word not in greeted]
    others = sum(word not in _CORE and word not in _FILLER for word in words)
    return not _CORE.isdisjoint(words) and others * 5 <= len(words)
