"""Mail's Markdown as HTML that runs no script and loads nothing remote."""

import re
from collections.abc import Callable
from functools import cache
from html import escape
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.token import Token

from chalkboard.base import inert

# Raster formats only: an SVG is a document and can hold script.
IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}

_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]")
# Crafted Markdown costs the parser far more than prose does, and a text this long is a log anyway.
_LONGEST_RENDERED = 64 * 1024


def image_type(name: str) -> str | None:
    """The media type of a file that is safe to show as a picture, else None."""
    return IMAGE_TYPES.get(PurePosixPath(name).suffix.lower())


def to_html(markdown: str, local_url: Callable[[str], str | None] = lambda target: None) -> str:
    """Render `markdown`. Raw HTML is shown as text, and headings start at <h3>, below the page's own.

    `local_url` gets each link or image target that is not a web address, percent-encoded, and returns where that
    attachment is served, or None, which leaves only the label. A remote image becomes a link to it.
    """
    text = inert(markdown)
    if len(text) > _LONGEST_RENDERED:
        return f"<pre>{escape(text)}</pre>\n"
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + 2)}"
        elif style := token.attrs.pop("style", None):
            # A strict content policy forbids the style attribute that aligns a table's cells.
            token.attrs["class"] = str(style).replace("text-align:", "align-")
        if token.children:
            token.children = _disarm(token.children, local_url)
    if _RIGHT_TO_LEFT.search(text):
        _give_directions(tokens)
    return str(parser.renderer.render(tokens, parser.options, {}))


def _give_directions(tokens: list[Token]) -> None:
    """Each block of prose runs the way that it starts. Code runs left to right, and is not counted as its start."""
    for token in tokens:
        for part in (token, *(token.children or ())):
            if part.type in ("fence", "code_block", "code_inline"):
                part.attrs["dir"] = "ltr"
        if token.nesting == 1 and token.level == 0:
            token.attrs["dir"] = "auto"


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False, "breaks": True, "xhtmlOut": False}).enable(
        ["table", "strikethrough"]
    )


def _disarm(tokens: list[Token], local_url: Callable[[str], str | None]) -> list[Token]:
    safe: list[Token] = []
    open_links: list[bool] = []
    for token in tokens:
        if token.type == "link_open":
            link = _link(str(token.attrs["href"]), local_url)
            open_links.append(link is not None)
            safe += [link] if link else []
        elif token.type == "link_close":
            safe += [token] if open_links.pop() else []
        elif token.type == "image":
            safe += _image(token, local_url, inside_link=any(open_links))
        else:
            safe.append(token)
    return safe


def _link(target: str, local_url: Callable[[str], str | None]) -> Token | None:
    if _OUTSIDE.match(target):
        # The title shows where a link really leads, whatever its label claims.
        return Token("link_open", "a", 1, {"href": target, "title": target, "rel": "noopener noreferrer nofollow"})
    url = local_url(target)
    return Token("link_open", "a", 1, {"href": url, "download": ""}) if url else None


def _image(image: Token, local_url: Callable[[str], str | None], *, inside_link: bool) -> list[Token]:
    target = str(image.attrs["src"])
    if not _OUTSIDE.match(target) and image_type(target) and (url := local_url(target)):
        image.attrs = {"src": url, "alt": "", "loading": "lazy"}
        return [image]
    label = Token("text", "", 0, content=f"[image: {image.content}]" if image.content else "[image]")
    link = None if inside_link else _link(target, local_url)
    return [link, label, Token("link_close", "a", -1)] if link else [label]
