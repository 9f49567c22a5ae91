from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkboard.format.markup import to_html

LOCAL = {"../../attachments/ab/plot.png": "files/plot.png", "../../attachments/cd/logo.svg": "files/logo.svg.bin"}


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def test_ordinary_markdown_renders_below_the_pages_own_headings():
    html = to_html("# Plan\n\n**bold** `code`\n\n| a |\n|--:|\n| 1 |\n\n[spec](https://example.com/a)")
    assert "<h3>Plan</h3>" in html
    assert "<strong>bold</strong> <code>code</code>" in html
    assert '<td class="align-right">1</td>' in html
    assert '<a href="https://example.com/a"' in html


def test_raw_html_is_shown_as_text():
    assert to_html("<script>alert(1)</script>") == "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>\n"


@pytest.mark.parametrize(
    "target",
    [
        "javascript:alert(1)",
        "JaVa&#83;cript:x",
        "data:image/png;base64,AA",
        "file:///a",
        "//example.com",
        "/release",
        "#top",
    ],
)
def test_only_web_addresses_and_attachments_become_links(target):
    html = to_html(f"[label]({target}) ![label]({target})", LOCAL.get)
    assert elements(html) == [("p", {})]
    assert html.count("label") == 2


def test_a_remote_image_becomes_a_link():
    html = to_html("![chart](https://example.com/pixel.png)")
    assert [tag for tag, _ in elements(html)] == ["p", "a"]
    assert "[image: chart]" in html


def test_an_attached_picture_is_shown_but_an_svg_is_only_offered_for_download():
    html = to_html("![plot](../../attachments/ab/plot.png) ![logo](../../attachments/cd/logo.svg)", LOCAL.get)
    assert elements(html)[1:] == [
        ("img", {"src": "files/plot.png", "alt": "plot", "loading": "lazy"}),
        ("a", {"href": "files/logo.svg.bin", "download": ""}),
    ]


def test_a_very_long_body_is_shown_whole_as_plain_text():
    assert to_html("<b>" * 30_000) == "<pre>" + "&lt;b&gt;" * 30_000 + "</pre>\n"


PIECES = ["[", "](", ")", "![", "<", ">", '"', "`", "```", "\n", " ", "*", "x", "]: ", "<img src=x>", "javascript:"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "https://example.com/a.png", *LOCAL]), max_size=25).map("".join))
def test_no_text_yields_an_active_element(markdown):
    for tag, attributes in elements(to_html(markdown, LOCAL.get)):
        assert tag in {"p", "a", "img", "br", "hr", "em", "strong", "code", "pre", "blockquote", "ul", "li"}
        assert set(attributes) <= {"href", "title", "rel", "download", "src", "alt", "loading", "class"}
        assert attributes.get("src", "files/plot.png") == "files/plot.png"
        assert attributes.get("href", "files/").startswith(("https://", "files/"))
