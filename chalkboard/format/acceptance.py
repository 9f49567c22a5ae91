"""Telling a reply that takes work on, or is still at it, from one that settles the request. It reads English only."""

import re

_GOING_ON = r"""(?ix) \b(?: accept(?:ed|ing)? | on\ it | will\ do | can\ do | in\ progress | under\ ?way | halfway
    | i(?:'ll|\ will|\ shall|'m\ going\ to|\ am\ going\ to)\ \w+ | i(?:\ can)?\ (?:take|claim) | i've\ got\ (?:it|this)
    | taking | claim(?:ed|ing) | picking | starting | started | working | looking\ into | still\ \w+ing | eta )\b"""
_OVER = r"""(?ix) \b(?: done | finished | completed? | merged | fixed | landed | shipped | declin\w+ | reject\w+
    | cannot | can't | won't | not\ (?:accept|tak)\w* | (?:is|are|now)\ working )\b"""
_PROMISE = r"(?i)\b(?:when|once|until|after|will|'ll|not yet|almost|nearly|half)\b[^.;]*"


def takes_work_on(body: str) -> bool:
    opening = body.strip().partition("\n")[0][:200].replace("’", "'")
    return bool(re.search(_GOING_ON, opening)) and not re.search(_OVER, re.sub(_PROMISE, "", opening))
