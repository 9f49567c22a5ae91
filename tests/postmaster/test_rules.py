import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkboard.format.subjects import fold, topic
from chalkboard.moderation.loop_rules import RULES, judge
from chalkboard.moderation.novelty import Novelty, Says
from chalkboard.moderation.traffic import Hop, Traffic
from chalkboard.rules.postmaster_policy import Moderator
from tests.postmaster import patterns, score

MISSED = {"ring_at_one_message_in_five_minutes", "same_nag_every_twenty_minutes_all_day"}
# The loops that are missed, and the healthy patterns that are held: five new messages with one subject always are.
MISTAKES = {
    "development.txt": ({"an_alert_with_a_fresh_id", "will_look_into_it", "style_war"}, set()),
    "second-model.json": ({"escalating-praise", "rename-flip-flop", "verbose-plan-restating"}, {"findings-burst"}),
    "third-model.json": ({"german-after-you"}, set()),
    "fourth-model.json": (
        {"auto-responder-war", "german-nothing-new", "relayed-eta-chase", "reply-all-alignment-storm"},
        set(),
    ),
    "fresh.json": ({"bots-flip-formatting", "chinese-unchanged-poll"}, set()),
}


def findings(pattern, **budgets):
    return list(judge(patterns.hops(pattern), Moderator(**budgets)))


def hops_of(pattern):
    threads, hops = [], []
    for n, mail in enumerate(pattern["messages"]):
        parent = mail["reply_to"]
        threads.append(str(n) if parent is None else threads[parent])
        said = topic(mail["subject"]), mail["seconds"], fold(mail["body"]), threads[n]
        answers = None if parent is None else str(parent)
        hops += [Hop(str(n), mail["from"], to, *said, answers) for to in score.recipients(mail)]
    return hops


def held(pattern):
    """The positions of the messages that the rules would take out."""
    return {int(hop.id) for finding in judge(hops_of(pattern), Moderator()) for hop in finding.surplus}


def test_of_the_generated_patterns_no_healthy_one_is_held_and_only_slow_loops_are_missed():
    assert {name for name, pattern in patterns.LOOPS.items() if not findings(pattern)} == MISSED
    assert {name for name, pattern in patterns.HEALTHY.items() if findings(pattern)} == set()


@pytest.mark.parametrize("file", MISTAKES)
def test_of_the_written_patterns_only_the_known_ones_are_misjudged(file):
    written = score.load(score.LABELLED / file)
    verdicts = {pattern["name"]: held(pattern) for pattern in written}
    assert len(verdicts) == len(written)
    assert score.mistakes(written, verdicts) == MISTAKES[file]


def test_a_glance_sees_no_news_where_a_reading_sees_none():
    for pattern in score.load(score.LABELLED / "development.txt"):
        traffic = Traffic()
        novelty = Novelty(traffic)
        for position, hop in enumerate(hops_of(pattern)):
            traffic.add(hop)
            assert not novelty.is_plainly_new(position) or novelty.of(position) > Says.AN_ANSWER, hop


@pytest.mark.parametrize(
    "news",
    [
        "DONE, merge it",
        "Thanks, no reply needed. Prod is down.",
        "Noted: 17",
        "OK, see `a.py`",
        "Yes.",
        "数据丢了",
        "❌",
    ],
)
def test_news_in_the_middle_of_a_loop_is_let_through(news):
    (loop,) = (each for each in score.load(score.LABELLED / "development.txt") if each["name"] == "no_reply_needed")
    assert 9 in held(loop)
    loop["messages"][9]["body"] = news
    assert 9 not in held(loop)


@pytest.mark.parametrize(
    ("refrain", "result"),
    [
        ("The build is not ready.", "The build is ready."),
        ("I will say when it is done.", "Done."),
        ("Tests pass.", "Tests do not pass."),
        ("Uploading.", "Uploaded."),
        ("まだです。", "です。"),
    ],
)
def test_a_result_in_the_words_of_the_refrain_before_it_is_let_through(refrain, result):
    hops = [Hop(str(n), "w", "lead", "job", n, fold(body), "t", "t") for n, body in enumerate([refrain] * 6 + [result])]
    assert {hop.id for finding in judge(hops, Moderator()) for hop in finding.surplus} == set("12345")


def test_a_budget_holds_mail_that_only_counts_at_once_mail_with_news_late_and_a_live_tasks_never():
    def first_held(body, of_task=False):
        hops = [Hop(str(n), "w", "lead", f"note {n}", n, body(n), of_task=of_task) for n in range(1, 60)]
        return next((finding.hop.id for finding in judge(hops, Moderator(rate=10))), None)

    assert (first_held(patterns.lap), first_held(patterns.work)) == ("10", "40")
    assert first_held(patterns.lap, True) is first_held(patterns.work, True) is None


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("019:.-/tzsm% #(分回ก가e٣²") | st.text(), min_size=7, max_size=7))
def test_any_text_can_be_judged_and_is_a_loop_when_it_is_repeated(bodies):
    hops = [
        Hop(str(n), "w", "lead", "job", 20 * n, fold(body), "t", "t") for n, body in enumerate(bodies + bodies[-1:] * 6)
    ]
    assert list(judge(hops, Moderator()))[-1].hop == hops[-1]


@pytest.mark.parametrize(
    ("rule", "pattern"),
    {
        "repeat": "retries_with_a_counter_in_the_body",
        "same_body": "same_body_under_new_subjects",
        "thanks": "thanking_for_ever_in_one_thread",
        "cycle": "ring_of_three_that_only_counts",
        "chain": "ring_at_one_message_a_minute",
        "rate": "flood_that_only_counts",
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


NAMES = st.sampled_from(["ana", "bo", "cy"])
MAIL = st.tuples(st.none() | NAMES, NAMES, st.sampled_from("xy"), st.integers(0, 900), st.sampled_from(["", "ok", "z"]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(MAIL, max_size=30), st.integers(0, 30), st.sampled_from(RULES))
def test_later_mail_never_changes_a_verdict(mail, cut, rule):
    hops = [Hop(str(number), *fields) for number, fields in enumerate(mail)]
    budgets = Moderator(0, 0, 0, 0, 0, 0)._replace(**{rule.__name__: 2})
    early = [finding for finding in judge(hops, budgets) if int(finding.hop.id) < cut]
    assert early == list(judge(hops[:cut], budgets))
