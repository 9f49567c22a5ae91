"""Threads as a static site that opens from disk: no script, no server, nothing remote."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from chalkboard.base import text
from chalkboard.export.gathering import ExportedThread, Letter
from chalkboard.format import markup
from chalkboard.mail import present
from chalkboard.rules.verdicts import Trust

_THREADS_PER_PAGE = 500
# Opened from disk, HTML or SVG would run its script and Windows would run a program, so all else gets `.bin` added.
_PASSIVE = re.compile(
    r"\.(?:png|jpe?g|gif|webp|bmp|tiff?|mp[34]|mov|webm|wav|pdf|docx|xlsx|pptx|zip|t?gz|tar|bz2|xz|zst|7z"
    r"|txt|log|out|md|rst|adoc|tex|diff|patch|csv|tsv|jsonl?|ndjson|har|ya?ml|toml|ini|cfg|conf|lock|properties"
    r"|sql|sqlite3?|db|parquet|proto|graphql|tf|ipynb|s?css|[ch]|[ch]pp|cc|cs|go|rs|java|kt|scala|swift|dart|tsx?|jsx)"
)


class _Row(NamedTuple):
    latest: str
    url: str
    subject: str
    people: list[str]
    size: int
    forged: bool


def environment(package: str, **options: Any) -> jinja2.Environment:
    """For the templates in a package. What they print is escaped."""
    options |= {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True, "auto_reload": False}
    return jinja2.Environment(loader=jinja2.PackageLoader(package), autoescape=True, **options)


def write(folder: Path, threads: Iterable[ExportedThread], about: str) -> None:
    templates = environment("chalkboard.export")
    templates.filters.update(line=text.one_line, count=text.count, when=lambda date: f"{date[:10]} {date[11:16]} UTC")

    def render(path: str, template: str, **values: Any) -> None:
        _save(folder / path, templates.get_template(template).render(about=about, **values).encode())

    rows = []
    for thread in threads:
        # Thread keys are other people's text, so they never become file names.
        url = f"threads/{hashlib.sha256(thread.key.encode(errors='replace')).hexdigest()[:20]}.html"
        render(url, "thread.html", root="../", letters=[_shown(folder, letter) for letter in thread.letters])
        mail = [letter.mail for letter in thread.letters]
        people = [*dict.fromkeys(name for one in mail for name in (one.sender, *one.to) if name)]
        forged = any(one.trust == Trust.FORGED for one in mail)
        rows.append(_Row(max(one.date for one in mail), url, mail[0].subject, people, len(mail), forged))
    rows.sort(reverse=True)
    pages = ["index.html", *(f"index-{number + 1}.html" for number in range(1, -(-len(rows) // _THREADS_PER_PAGE)))]
    totals = f"{text.count(sum(row.size for row in rows), 'message')} in {text.count(len(rows), 'thread')}"
    for number, page in enumerate(pages):
        shown = rows[number * _THREADS_PER_PAGE : (number + 1) * _THREADS_PER_PAGE]
        render(page, "index.html", root="", rows=shown, pages=pages, page=page, totals=totals)
    _save(folder / "style.css", files(__package__).joinpath("templates/style.css").read_bytes())


def _shown(folder: Path, letter: Letter) -> dict[str, Any]:
    urls = {}
    for enclosure in letter.enclosures:
        if (data := enclosure.read()) is not None:
            path = f"files/{hashlib.sha256(data).hexdigest()[:16]}-{_file_name(enclosure.name)}"
            _save(folder / path, data)
            urls[enclosure.path] = f"../{path}"
    inline = set()

    def local_url(target: str) -> str | None:
        if (position := present.attachment_at(letter.mail, target)) is None:
            return None
        inline.add(path := letter.mail.attachments[position]["path"])
        return urls.get(path)

    body = Markup(markup.to_html(letter.mail.body or "", local_url))
    attachments = [
        (each.name, urls.get(each.path), markup.image_type(each.name) and each.path not in inline)
        for each in letter.enclosures
    ]
    return letter.mail._asdict() | letter._asdict() | {"body": body, "attachments": attachments}


def _file_name(name: str) -> str:
    safe = re.sub(r"[^a-z0-9._-]+", "_", name.lower())[-60:]
    return safe if _PASSIVE.fullmatch(posixpath.splitext(f"x{safe}")[1]) else f"{safe}.bin"


def _save(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
