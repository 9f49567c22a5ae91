"""The templates' environment, in which whatever is printed is escaped and inert unless it is marked as markup."""

import re
import time
import zlib

import jinja2
from markupsafe import Markup

from aim_daemon.board import chart, task_graph
from chalkboard.base import addresses, clock, first_few, limits, text
from chalkboard.export import static_site
from chalkboard.mail import render
from chalkboard.reports import overview

_HUES = 11


def age(moment: str) -> str:
    """How long ago, such as `3 min`."""
    try:
        return _span(time.time() - clock.seconds(moment))
    except (ValueError, OverflowError):
        return "?"


def _span(seconds: float) -> str:
    """In two units, since `1 h` is no way to say 1 h 58 min."""
    days, hours, minutes = int(seconds // 86400), int(seconds % 86400 // 3600), int(seconds % 3600 // 60)
    if seconds < 60:
        return "<1 min"
    parts = ((days, "d"), (hours * (days < 10), "h")) if days else ((hours, "h"), (minutes, "min"))
    return " ".join(f"{number} {unit}" for number, unit in parts if number)


def _ago(moment: str) -> str:
    spelled = age(moment)
    return "just now" if spelled.startswith("<") else f"{spelled} ago"


def _is_recent(moment: str) -> bool:
    return clock.stamp(time.time() - 86400) < moment <= clock.stamp(time.time() + 60)


def _hue(name: str | None) -> str:
    if not name or name in addresses.RESERVED:
        return "hueless"
    return f"hue{zlib.crc32(addresses.team_of(name).encode(errors='replace')) % _HUES}"


def _initials(name: str | None) -> str:
    words = re.findall(r"[^\W_]+", name or "") or ["?"]
    return str(words[0][:2] if len(words) == 1 else words[0][0] + words[-1][0])


def _names(listed: list[str]) -> str:
    return first_few([*map(render.name, listed)], 4)


def _capped(number: int, noun: str = "") -> str:
    if number > overview.MOST_COUNTED:
        return f"{overview.MOST_COUNTED}+" + f" {noun}s" * bool(noun)
    return text.count(number, noun) if noun else str(number)


def _with_code(sentence: str) -> Markup:
    """One of the library's own sentences, which put commands between backticks."""
    parts = text.inert(sentence).split("`")
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def _with_quote(sentence: str) -> Markup:
    """One of the library's own sentences, in which someone else's words follow ` > `."""
    ours, _, theirs = text.inert(sentence).partition(" > ")
    return Markup('{} <q dir="auto">{}</q>' if theirs else "{}").format(ours, theirs)


def _inert(value: object) -> object:
    return text.inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def environment() -> jinja2.Environment:
    templates = static_site.environment("aim_daemon.board", finalize=_inert)
    templates.filters.update(
        age=age,
        ago=_ago,
        capped=_capped,
        counted=text.count,
        hue=_hue,
        initials=_initials,
        name=render.name,
        names=_names,
        shade=chart.shade,
        span=_span,
        stamp=clock.stamp,
        with_code=_with_code,
        with_quote=_with_quote,
    )
    templates.tests["address"] = lambda name: addresses.is_address(name)
    templates.tests["recent"] = _is_recent
    templates.globals.update(limits=limits, task_graph=task_graph)
    return templates
