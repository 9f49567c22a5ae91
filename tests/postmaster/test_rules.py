from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkboard.format.subjects import fold, topic
from chalkboard.moderation.courtesy import is_courtesy
from chalkboard.moderation.loop_rules import RULES, judge
from chalkboard.moderation.traffic import Hop
from chalkboard.rules.postmaster_policy import Moderator
from tests.postmaster import patterns

WRONGLY_HELD = {
    "six_review_comments_in_a_row",
    "one_cover_note_for_six_requests",
    "backlog_of_forty_tasks_handed_over_at_once",
}
MISSED = {"ring_at_one_message_in_five_minutes", "same_nag_every_twenty_minutes_all_day"}


def findings(pattern, **budgets):
    return list(judge(patterns.hops(pattern), Moderator(**budgets)))


def test_the_labelled_set_scores_as_published():
    caught = {name for name, pattern in patterns.LOOPS.items() if findings(pattern)}
    held = {name for name, pattern in patterns.HEALTHY.items() if findings(pattern)}
    assert (patterns.LOOPS.keys() - caught, held) == (MISSED, WRONGLY_HELD)
    page = (Path(__file__).parents[2] / "docs/reference/postmaster.md").read_text(encoding="utf-8")
    assert f"{len(caught)} of {len(patterns.LOOPS)} caught" in page
    assert f"{len(held)} of {len(patterns.HEALTHY)} wrongly held" in page


@pytest.mark.parametrize(
    ("rule", "pattern"),
    {
        "repeat": "retries_with_a_counter_in_the_body",
        "same_body": "same_body_under_new_subjects",
        "thanks": "thanking_for_ever_in_one_thread",
        "cycle": "ring_of_three_reworded_each_time",
        "chain": "ring_at_one_message_a_minute",
        "rate": "flood_with_new_words_each_time",
    }.items(),
)
def test_each_rule_catches_what_no_other_does_and_can_be_switched_off(rule, pattern):
    assert {finding.rule for finding in findings(patterns.LOOPS[pattern])} == {rule}
    assert findings(patterns.LOOPS[pattern], **{rule: 0}) == []


def test_the_first_of_a_run_of_repeats_is_never_surplus():
    surplus = {hop.id for found in findings(patterns.LOOPS["urgent_mail_on_repeat"]) for hop in found.surplus}
    assert surplus == {f"m{number}" for number in range(1, 8)}


def test_a_longer_window_catches_a_slower_loop():
    assert findings(patterns.LOOPS["same_nag_every_twenty_minutes_all_day"], window=7200)


@pytest.mark.parametrize("subject", ["need keys", " NEED\tKeys ", "Re: RE:re : Need keys", "Re[3]: ｎｅｅｄ keys"])
def test_case_spacing_and_reply_marks_are_folded(subject):
    assert topic(subject) == "need keys"


@pytest.mark.parametrize("text", ["Thanks, but the build is red", "OK to merge?", "Thanks, see `a.py`", "Done.", ""])
def test_a_message_with_content_is_no_courtesy(text):
    assert not is_courtesy(fold(text))


NAMES = st.sampled_from(["ana", "bo", "cy"])
MAIL = st.tuples(st.none() | NAMES, NAMES, st.sampled_from("xy"), st.integers(0, 900), st.sampled_from(["", "ok", "z"]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(MAIL, max_size=30), st.integers(0, 30), st.sampled_from(RULES))
def test_later_mail_never_changes_a_verdict(mail, cut, rule):
    hops = [Hop(str(number), *fields) for number, fields in enumerate(mail)]
    budgets = Moderator(0, 0, 0, 0, 0, 0)._replace(**{rule.__name__: 2})
    early = [finding for finding in judge(hops, budgets) if int(finding.hop.id) < cut]
    assert early == list(judge(hops[:cut], budgets))
