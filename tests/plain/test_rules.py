import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkboard.base.errors import Refused
from chalkboard.sentence import interpret

ADDRESSES = ["aim", "aim-claude", "aim-codex", "backend", "backend#bot1", "frontend", "docs", "qa-web", "qa-api", "all"]
ROSTER = {name: name for name in ADDRESSES} | {"api": "backend", "human": "human"}


def test_a_request_becomes_a_well_formed_message():
    sentence = "Send an email to the aim-claude team asking them to review the latest test specs in the docs."
    assert interpret(sentence, ROSTER)[:3] == (
        ("aim-claude",),
        "Review the latest test specs in the docs",
        "Please review the latest test specs in the docs.",
    )


@pytest.mark.parametrize(
    ("sentence", "to", "body"),
    [
        ("tell backend that frontend is broken", "backend", "Frontend is broken."),
        ("Tell backend all tests pass", "backend", "All tests pass."),
        ("Tell backend, the build is red", "backend", "The build is red."),
        ("Tell backend their build is red.", "backend", "Your build is red."),
        ("Please let the AIM Claude team know that main is green.", "aim-claude", "Main is green."),
        ("Could you ask claude to rebase?", "aim-claude", "Please rebase?"),
        ("Ask team backend not to merge yet", "backend", "Please do not merge yet."),
        ("ask api whether they can review #12", "backend", "Please let me know whether you can review #12"),
        ("Ask docs for a review", "docs", "I am asking for a review."),
        ("Remind backend#bot1 about the freeze", "backend#bot1", "A reminder about the freeze."),
        ("Email backend, frontend and docs that we ship today", "backend,frontend,docs", "We ship today."),
        ("Email backend and ask them to look at api/export.py", "backend", "Please look at api/export.py"),
        ("Send frontend a quick note saying the API is live", "frontend", "The API is live."),
        ("Send a message telling docs to wait", "docs", "Please wait."),
        ("Write to docs to let them know that v2 is out", "docs", "v2 is out."),
        ('Send "rm -rf `$HOME`" to backend', "backend", "rm -rf `$HOME`"),
        ("Message docs: fix it and tell frontend", "docs", "fix it and tell frontend"),
        ("@backend @docs deploy is done", "backend,docs", "Deploy is done."),
        ("backend: 数据库迁移完成", "backend", "数据库迁移完成"),
        ("Tell everyone that main is frozen", "all", "Main is frozen."),
        ("Tell everyone on the backend team to rebase", "backend", "Please rebase."),
        ("Thank docs for their review", "docs", "Thank you for your review."),
        ("Have frontend rerun the tests", "frontend", "Please rerun the tests."),
        ("Tell docs request 12 failed", "docs", "Request 12 failed."),
        ("Tell docs to say hello", "docs", "Please say hello."),
        ("Notify docs of the outage", "docs", "This is about the outage."),
        ("Send a note to docs requesting a review", "docs", "I am asking for a review."),
        ("I need docs to rebase", "docs", "Please rebase."),
        ("We'd like the docs team and api not to merge yet", "docs,backend", "Please do not merge yet."),
        ("I want everyone to know that main is frozen", "all", "Main is frozen."),
        ("We need to tell docs that main is frozen", "docs", "Main is frozen."),
        ("Tell the human that I need a decision", "human", "I need a decision."),
    ],
)
def test_ordinary_phrasings(sentence, to, body):
    reading = interpret(sentence, ROSTER)
    assert (",".join(reading.to), reading.body) == (to, body)


@pytest.mark.parametrize(
    "sentence",
    [
        'Send a mail to docs with the subject "Release notes" and body "Draft is up."',
        "Send a mail to docs with subject Release notes and the body Draft is up.",
        "Email docs about release notes saying that draft is up",
        "Email docs about release notes: draft is up",
    ],
)
def test_a_stated_subject_is_used(sentence):
    assert interpret(sentence, ROSTER)[1:3] == ("Release notes", "Draft is up.")


@pytest.mark.parametrize(
    ("sentence", "candidates"),
    [
        ("Tell bakend that it works", "backend."),
        ("Tell the qa team that it works", "qa-api, qa-web."),
        ("Tell aim claud that it works", "aim-claude, aim."),
        ("Tell backend and frontnd that it works", "frontend."),
        ("Tell backend, marketing and docs that it works", "aim, aim-claude"),
        ("Tell backend or docs that it works", "backend, docs."),
        ("Tell backend, frontend is down", "backend, frontend."),
        ("Tell backend's reviewer that it works", "backend."),
        ("Tell everyone except docs that it works", "all, docs."),
        ("Tell backend to wait and tell docs to go on", "backend, docs."),
        ("Tell backend to wait, cc docs", "backend, docs."),
        ("Tell marketing that backend is down", "aim, aim-claude"),
        ("Don't tell backend about it", "backend."),
        ("I need docs to be rebuilt by backend", "backend, docs."),
        ("I need docs for the frontend", "docs, frontend."),
        ("I need docs or backend to rebase", "backend, docs."),
        ("I need docs to wait, and tell backend to go on", "docs, backend."),
        ("Send the specs to backend", "backend."),
        ("", "aim, aim-claude"),
    ],
)
def test_an_unclear_recipient_is_refused_with_the_candidates(sentence, candidates):
    with pytest.raises(Refused) as refusal:
        interpret(sentence, ROSTER)
    assert refusal.value.code == "unclear_recipient"
    assert f"Candidates: {candidates}" in refusal.value.cause


@pytest.mark.parametrize("sentence", ["Send an email to backend.", "Tell backend that", "Ask backend to", "backend:"])
def test_a_sentence_with_nothing_to_say_is_refused(sentence):
    with pytest.raises(Refused, match="does not say what to tell backend"):
        interpret(sentence, ROSTER)


def test_a_pronoun_that_could_mean_anyone_comes_with_the_whole_sentence():
    assert interpret("Ask docs to rebase their branch", ROSTER).body.endswith("> Ask docs to rebase their branch\n")


def test_a_need_names_its_recipient():
    sentence = "I need docs to rebase their branch"
    to, subject, body, *_ = interpret(sentence, ROSTER)
    assert (to, subject) == (("docs",), "Rebase their branch")
    assert body.endswith(f"> {sentence}\n")


def test_a_long_message_gets_a_short_subject_and_loses_nothing():
    words = "the " + "very " * 40 + "end"
    reading = interpret(f"Tell docs: {words}", ROSTER)
    assert len(reading.subject) <= 73
    assert reading.body == words


def test_an_overlong_sentence_is_refused_by_name():
    with pytest.raises(Refused, match="limit is 4,000"):
        interpret("Tell docs " + "x" * 4000, ROSTER)


WORDS = [
    "tell",
    "ask",
    "let",
    "know",
    "backend",
    "docs",
    "qa",
    "and",
    ",",
    ":",
    "to",
    "that",
    "about",
    "subject",
    '"',
    "\n",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(["", "Tell docs "]),
    st.lists(st.sampled_from([*WORDS, "[URGENT]"]) | st.text(max_size=3), max_size=8),
)
def test_any_sentence_gives_a_sendable_draft_or_a_refusal(opening, words):
    try:
        reading = interpret(opening + " ".join(words), ROSTER)
    except Refused as refusal:
        assert refusal.code in ("unclear_recipient", "nothing_to_say")
    else:
        assert reading.to and set(reading.to) <= set(ROSTER.values())
        assert len(reading.subject.splitlines()) == 1
        assert not reading.subject.startswith("[URGENT]")
