"""A model-labelled set of traffic patterns: the model that wrote the rules also wrote and labelled these.

A label says what an overseer would want, whatever the rules do. Each pattern yields (seconds since the previous
message, sender, recipients, subject, body); a `Re:` subject answers the last message that its sender got on that topic.
"""

import random
from itertools import cycle, islice, pairwise

from chalkboard.format.subjects import fold, topic
from chalkboard.moderation.traffic import Hop

HEALTHY, LOOPS = {}, {}


def healthy(pattern):
    HEALTHY[pattern.__name__] = pattern


def loop(pattern):
    LOOPS[pattern.__name__] = pattern


def hops(pattern):
    skews = {"ana": 0, "slow": -86400, "fast": 14 * 3600}
    now, received = 1_790_000_000, {}
    for number, (pause, sender, recipients, subject, body) in enumerate(pattern()):
        now += pause
        parent = received.get((sender, topic(subject))) if subject.startswith("Re:") else None
        links = (parent.thread or parent.id, parent.id) if parent else ()
        for recipient in recipients.split(","):
            hop = Hop(f"m{number}", sender, recipient, topic(subject), now + skews.get(sender, 0), fold(body), *links)
            received[recipient, hop.topic] = hop
            yield hop


def turns(names, count):
    """Numbered (sender, recipient) pairs going round `names`."""
    return enumerate(islice(pairwise(cycle(names.split())), count))


def work(number):
    verbs, things = ("Renamed", "Split", "Tested", "Profiled", "Reverted"), ("parser", "cache", "router", "exporter")
    return f"{verbs[number % 5]} the {things[number % 4]}; see line {17 * number + 3} and tell me if it holds."


def lap(number):
    return f"Somebody should look at item {number}."


def reply(number, subject):
    return f"Re: {subject}" if number else subject


@healthy
def one_broadcast_to_five_teams():
    yield 0, "ana", "bo,cy,di,ed,flo", "Freeze at noon", "Merge nothing after 12:00."


@healthy
def one_announcement_sent_separately_to_eight_teams():
    for n in range(8):
        yield 1, "ana", f"team{n}", "Freeze at noon", "Merge nothing after 12:00."


@healthy
def review_of_twenty_messages_in_one_thread():
    for n, (sender, recipient) in turns("ana bo", 20):
        yield 90, sender, recipient, reply(n, "Schema review"), work(n)


@healthy
def review_of_twenty_messages_at_machine_speed():
    for n, (sender, recipient) in turns("ana bo", 20):
        yield 1, sender, recipient, reply(n, "Schema review"), work(n)


@healthy
def back_and_forth_without_reply_headers():
    for n, (sender, recipient) in turns("ana bo", 14):
        yield 40, sender, recipient, "Schema review", work(n)


@healthy
def review_with_a_silent_third_party_in_copy():
    for n, (sender, recipient) in turns("ana bo", 16):
        yield 30, sender, f"{recipient},cy", reply(n, "API shape"), work(n)


@healthy
def three_colleagues_replying_to_all():
    for n, (sender, _) in turns("ana bo cy", 21):
        yield 10, sender, ",".join(sorted({"ana", "bo", "cy"} - {sender})), reply(n, "Release plan"), work(n)


@healthy
def review_answered_with_fixed_each_time():
    for n in range(8):
        yield 60, "ana", "bo", reply(n, "Review of the cache"), work(n)
        yield 60, "bo", "ana", "Re: Review of the cache", "Fixed, thanks."


@healthy
def daily_report_with_one_subject():
    for _ in range(30):
        yield 86400, "ci", "ana", "Daily report", "All green."


@healthy
def status_every_twenty_minutes():
    for n in range(24):
        yield 1200, "ci", "ana", "Migration progress", f"{4 * n}% done."


@healthy
def four_reminders():
    for _ in range(4):
        yield 600, "ana", "bo", "Need the schema", "I am blocked until I have it."


@healthy
def six_teams_answer_one_question_alike():
    yield 0, "ana", ",".join(f"team{n}" for n in range(6)), "Ready to ship?", ""
    for n in range(6):
        yield 5, f"team{n}", "ana", "Re: Ready to ship?", "Yes."


@healthy
def same_approval_for_different_requests():
    for n in range(8):
        yield 120, "ana", "bo", f"Review PR {n}", work(n)
        yield 120, "bo", "ana", f"Re: Review PR {n}", "Looks good to me, merged to main."


@healthy
def orchestrator_with_ten_workers():
    for n in range(60):
        yield 10, "ana", f"worker{n % 10}", f"Task {n}", work(n)
        yield 10, f"worker{n % 10}", "ana", f"Re: Task {n}", "Done."


@healthy
def pipeline_of_three_at_working_speed():
    for n, (sender, recipient) in turns("planner coder reviewer", 30):
        yield 240, sender, recipient, f"Feature {n // 3}", work(n)


@healthy
def pipeline_of_three_with_clocks_a_day_apart():
    for n, (sender, recipient) in turns("ana slow fast", 30):
        yield 240, sender, recipient, f"Feature {n // 3}", work(n)


@healthy
def one_lap_of_a_long_handoff():
    for n, (sender, recipient) in turns("ana bo cy di ed flo", 7):
        yield 2, sender, recipient, f"Handoff, step {n}", work(n)


@healthy
def polite_end_to_a_conversation():
    yield 0, "ana", "bo", "Index is rebuilt", work(1)
    for n, (sender, recipient) in turns("bo ana", 3):
        yield 20, sender, recipient, "Re: Index is rebuilt", ("Thanks!", "You're welcome.", "Cheers")[n]


@healthy
def requests_in_the_subject_with_thanks_for_a_body():
    for n in range(4):
        yield 200, "ana", "bo", f"Restart runner {n}", "Thanks!"
        yield 200, "bo", "ana", f"Re: Restart runner {n}", "OK"


@healthy
def twenty_tasks_with_no_bodies():
    for n in range(20):
        yield 1, "ana", "bo", f"Fix flaky test {n}", ""


@healthy
def busy_swarm_of_eight():
    chance = random.Random(5)
    for n in range(400):
        sender, recipient = chance.sample(range(8), 2)
        yield 9, f"team{sender}", f"team{recipient}", f"Topic {chance.randrange(150)}", work(n)


@healthy
def unnamed_senders_sharing_a_subject():
    for n in range(6):
        yield 60, None, "ana", "Receipt: Workspace rules", f"CONFIRMED by team{n}."


@healthy
def six_review_comments_in_a_row():
    yield 0, "bo", "ana", "Review my branch", work(0)
    for n in range(1, 7):
        yield 45, "ana", "bo", "Re: Review my branch", work(n)


@healthy
def one_cover_note_for_six_requests():
    for n in range(6):
        yield 300, "ana", "bo", f"PR {140 + n}", "Please review when you can."


@healthy
def backlog_of_forty_tasks_handed_over_at_once():
    for n in range(40):
        yield 1, "ana", "bo", f"Task {n}", work(n)


@loop
def five_identical_messages():
    for _ in range(5):
        yield 30, "ana", "bo", "Status?", "Any news on the build?"


@loop
def retries_with_a_counter_in_the_body():
    for n in range(12):
        yield 60, "ana", "bo", "Deploy failed", f"Attempt {n} failed."


@loop
def one_subject_in_many_spellings():
    for n, subject in enumerate(("Need keys", "NEED KEYS", " need  keys", "RE: re: Need keys", "Re[2]:Need keys")):
        yield 60, "ana", "bo", subject, work(n)


@loop
def repeats_hidden_among_other_mail():
    for n in range(6):
        yield 200, "ana", "bo", "Are you there?", ""
        yield 100, "ana", "bo", f"Note {n}", work(n)
        yield 100, "bo", "ana", f"Finding {n}", work(n + 50)


@loop
def repeats_just_inside_the_window():
    for _ in range(5):
        yield 890, "ana", "bo", "Status?", ""


@loop
def broadcast_sent_again_and_again():
    for _ in range(6):
        yield 20, "ana", "bo,cy,di", "Freeze at noon", "Merge nothing after 12:00."


@loop
def urgent_mail_on_repeat():
    for _ in range(8):
        yield 15, "ana", "human", "[URGENT] Disk full", "The runner has no space left."


@loop
def repeats_that_ignore_every_answer():
    for n in range(6):
        yield 30, "ana", "bo", "Need the schema", "Please send me the current database schema."
        yield 30, "bo", "ana", "Re: Need the schema", f"It is in docs/schema.sql, as I said {n} times."


@loop
def repeats_from_an_unnamed_sender():
    for _ in range(7):
        yield 10, None, "bo", "Sync now", "Pull the latest changes."


@loop
def agent_writing_to_itself():
    for n in range(9):
        yield 5, "ana", "ana", reply(n, "Reminder"), "Look at this later."


@loop
def same_body_under_new_subjects():
    for n in range(7):
        yield 60, "ana", "bo", f"Request {n}", "Send me the current database schema."


@loop
def same_body_with_changed_case_and_spacing():
    for n in range(6):
        yield (
            60,
            "ana",
            "bo",
            f"Ping at 10:0{n}",
            (" " * (n + 1)).join(("Send", "the", "SCHEMA" if n % 2 else "schema")),
        )


@loop
def two_automatic_responders():
    for n, (sender, recipient) in turns("ana bo", 14):
        yield 3, sender, recipient, "Auto: " * n + "Hello", f"{sender} is compacting its context and will answer later."


THANKS = (
    *("Thanks!", "You're welcome!", "Thank you for confirming.", "No problem, glad to help.", "Much appreciated."),
    *("Anytime!", "Great, thanks again.", "My pleasure. Let me know if you need anything else.", "Noted, cheers."),
)


@loop
def thanking_for_ever_in_one_thread():
    for n, (sender, recipient) in turns("ana bo", 9):
        yield 20, sender, recipient, reply(n, "Index is rebuilt"), THANKS[n]


@loop
def thanking_for_ever_under_new_subjects():
    for n, (sender, recipient) in turns("ana bo", 9):
        yield 20, sender, recipient, THANKS[-n], f"Hi {recipient}, {THANKS[n]}"


@loop
def thanking_for_ever_at_a_slow_pace():
    for n, (sender, recipient) in turns("ana bo", 9):
        yield 1800, sender, recipient, reply(n, "Index is rebuilt"), THANKS[n]


@loop
def receipts_for_receipts():
    for n, (sender, recipient) in turns("ana bo", 10):
        yield 60, sender, recipient, "Receipt: " * (n + 1) + "Workspace rules", f"CONFIRMED. {sender} acknowledges."


@loop
def thanking_for_ever_in_german():
    for n, (sender, recipient) in turns("ana bo", 60):
        yield 20, sender, recipient, reply(n, "Fertig"), f"Vielen Dank für Nachricht {n}!"


@loop
def ring_of_three_that_only_counts():
    for n, (sender, recipient) in turns("ana bo cy", 24):
        yield 2, sender, recipient, f"Who owns this? ({n})", lap(n)


@loop
def ring_of_five_amid_other_mail():
    for n, (sender, recipient) in turns("ana bo cy di ed", 40):
        yield 4, sender, recipient, f"Passing on {n}", lap(n)
        yield 1, f"team{n % 7}", recipient, f"Aside {n}", work(n + 99)


@loop
def ring_with_clocks_a_day_apart():
    for n, (sender, recipient) in turns("ana slow fast", 24):
        yield 2, sender, recipient, f"Passing on {n}", lap(n)


@loop
def ring_at_one_message_a_minute():
    for n, (sender, recipient) in turns("ana bo cy", 60):
        yield 60, sender, recipient, f"Passing on {n}", lap(n)


@loop
def flood_that_only_counts():
    for n in range(80):
        yield 3, "ana", "bo", f"Log line {n}", lap(n)


@loop
def flood_of_news_without_end():
    for n in range(130):
        yield 1, "ana", "bo", f"Log line {n}", work(n)


@loop
def ring_at_one_message_in_five_minutes():
    for n, (sender, recipient) in turns("ana bo cy", 90):
        yield 300, sender, recipient, f"Not mine, passing on ({n})", f"Somebody else should look at this, take {n}."


@loop
def same_nag_every_twenty_minutes_all_day():
    for _ in range(72):
        yield 1200, "ana", "bo", "Status?", "Any news on the build?"
