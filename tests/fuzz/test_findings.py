"""Inputs that once broke a parser, and the fuzzers' own starting points. These need no atheris."""

import pytest

from chalkboard.format import documents, message
from tests.fuzz import targets

COMMITTED = "2026-05-01T00:00:00Z"


def parse(header, name="note.md"):
    return message.parse(name, f"---\n{header}\n---\n".encode(), COMMITTED)


@pytest.mark.parametrize("target", targets.TARGETS)
def test_each_fuzz_target_accepts_its_examples(target):
    for example in targets.TARGETS[target]:
        target(example)


def test_the_year_zero_is_no_date():
    mail = parse('id: a\nsubject: b\ndate: "0000-01-01T00:00:00Z"\nexpires: "0000-01-01T00:00:00Z"', "00000101_a.md")
    assert (mail.date, mail.expires) == (COMMITTED, None)


def test_a_date_in_other_digits_is_stored_in_ascii():
    assert parse('id: a\nsubject: b\ndate: "٢٠٢٦-01-02T00:00:00Z"').date == "2026-01-02T00:00:00Z"


def test_json_literals_are_strings_however_they_are_spaced():
    assert documents.load('a: [1,  true, {"b":  null}]') == {"a": ["1", "true", {"b": "null"}]}


@pytest.mark.parametrize(("opening", "closing"), [("[ ", "]"), ('{"a": ', "}")])
def test_deep_nesting_is_refused_however_it_is_spelled(opening, closing):
    with pytest.raises(documents.Unreadable, match="levels deep"):
        documents.load(f"a: {opening * 100}1{closing * 100}")


def test_front_matter_that_would_take_seconds_to_read_is_refused():
    with pytest.raises(documents.Unreadable, match="200 fields"):
        parse("to: a\n" * 10_000)
    with pytest.raises(documents.Unreadable, match="5,000 YAML values"):
        parse(f"to: [{'a,' * 30_000}]")
    assert len(parse(f"to: [{','.join(f'a{n}' for n in range(1000))}]").fields["to"]) == 1000
