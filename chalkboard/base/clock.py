"""Dates and durations. Dates are shown and compared with policy; they never decide order."""

import re
import time
import warnings
from datetime import UTC, datetime, timedelta, timezone

from chalkboard.base.errors import Refused

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST = 100 * 365 * 86400
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip


def stamp(seconds: float | None = None) -> str:
    """A moment, by default now, as the hub spells it. Stamps sort as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() if seconds is None else seconds))


def seconds(moment: str) -> float:
    """The inverse of `stamp`."""
    return datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()


def is_stamp(text: str) -> bool:
    try:
        return text.startswith("2") and datetime.fromisoformat(text).isoformat()[:19] + "Z" == text
    except ValueError:
        return False


def age(moment: float | None) -> float | None:
    return None if moment is None else round(max(0, time.time() - moment), 1)


def synced(age: float | None) -> str:
    return "never synced" if age is None else f"synced {span(age)} ago"


def duration(text: str, unit: str = "s") -> float:
    """Seconds in `90s`, `1.5h` or `1h30m`; a bare number counts in `unit`."""
    spelled = text.strip().lower()
    if re.fullmatch(r"\d*\.?\d+", spelled):
        spelled += unit
    part = r"(\d+(?:\.\d+)?|\.\d+) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?"
    if len(spelled) <= 40 and re.fullmatch(f"(?:{part})+", spelled):
        total = sum(float(number) * _SECONDS[name[0]] for number, name in re.findall(part, spelled))
        if total <= _LONGEST:
            return total
    raise Refused(f"{text[:40]!r} is not a duration of up to 100 years.", "Write it like 30s, 15m, 2h or 7d.")


def span(length: float) -> str:
    """A length of time in its largest whole unit, such as `3 min`."""
    for name, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if length >= size:
            return f"{int(length // size)} {name}"
    return f"{max(0, int(length))} s"


def parse_date(typed: str, named: str | None = None, zone: int = 0) -> str | None:
    """`typed` as a UTC stamp. None if it is no date, or could be two.

    `named` is the date in the file's name. It settles 01/02/2026, and supplies the time when only its day was typed.
    A time without a zone is `zone` minutes east of UTC. A day without a time is that day in UTC.
    """
    typed = re.sub(r"[`*~\[\]]|\((?![A-Z]{3,4}\))[^()]*\)|[()]", "", typed[:100]).strip()
    if re.fullmatch(r"1[0-9]{9}(?:[0-9]{3}|\.[0-9]+)?", typed):
        return stamp(int(typed[:10]))  # Unix time
    try:
        readings = {datetime.fromisoformat(typed)}
    except ValueError:
        readings = _loose_readings(typed)
    has_time = ":" in typed or any(moment.hour for moment in readings)
    local = timezone(timedelta(minutes=zone if has_time else 0))
    try:
        days = {
            moment.replace(tzinfo=moment.tzinfo or local).astimezone(UTC).isoformat()[:19] + "Z": str(moment.date())
            for moment in readings
        }
    except (ValueError, OverflowError):
        return None
    if named and (agreeing := [moment for moment, day in days.items() if named[:10] in (moment[:10], day)]):
        return min(agreeing) if has_time else parse_date(named, zone=zone)
    return next(iter(days)) if len(days) == 1 else None


def _loose_readings(typed: str) -> set[datetime]:
    from dateutil import parser

    # People mean UTC+2 as two hours ahead; dateutil follows POSIX and reads it as behind.
    typed = re.sub(r"\b(?:UTC|GMT)(?=[+-]\d)", "", typed.replace("−", "-"))
    zones = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
    orders = (False,) if re.match(r"\d{4}", typed) else (False, True)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Two defaults that differ, so that a missing year, month or day shows as two readings.
            return {
                parser.parse(typed, default=default, dayfirst=day_first, tzinfos=zones)
                for day_first in orders
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            }
    except (ValueError, ArithmeticError):
        return set()


def period(since: str | None, until: str | None) -> tuple[str | None, str | None]:
    """Both as inclusive stamps. Each is a date, a date and time, or an age like `2h`; a bare date is a whole day."""
    first = None if since is None else _moment(since, "00:00:00")
    last = None if until is None else _moment(until, "23:59:59")
    if first and last and first > last:
        raise Refused(f"The period would start at {first}, after its end at {last}.", "Swap the two.")
    return first, last


def _moment(typed: str, time_of_day: str) -> str:
    typed = typed.strip()
    try:
        if not typed.isdigit():
            return stamp(max(0, time.time() - duration(typed.removesuffix(" ago"))))
    except Refused:
        pass
    days_back = {"today": 0, "yesterday": 1}.get(typed.lower())
    moment = parse_date(typed) if days_back is None else stamp(time.time() - days_back * 86400)
    if not moment:
        raise Refused(
            f"{typed[:40]!r} is not a date, or could be two.",
            "Write it like 2030-01-31, 2030-01-31T14:00 (UTC) or, for that long ago, 2h or 7d.",
            code="bad_date",
        )
    has_time = ":" in typed or (days_back is None and not moment.endswith("T00:00:00Z"))
    return moment if has_time else f"{moment[:10]}T{time_of_day}Z"
