"""Accepted mail arrives once, and is shown to its recipient or accounted for."""

from bisect import bisect_right
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.soak.evidence import JOB, PEOPLE, letter_in, name_of
from tests.soak.ledger import Copy, covers

TICKET = "[TICKET]"


class Posted(NamedTuple):
    letters: dict[str, dict]
    accepted: set[str]
    landed: dict[str, object]  # the first command to say that it was on the hub
    refused: set[str]  # the sender was told that it failed, and would send it again under no key
    returned: set[str]  # the sender's machine showed that it had come back


def posted(evidence):
    found, by_id, keyed = Posted({}, set(), {}, set(), set()), {}, set()
    for command in evidence.commands:
        letters = command.began.get("letters") or command.result.get("letters", ())
        by_git = {"status": "sent"} if command.status == 0 else {}
        answers = command.result.get("sent") or [by_git | command.result] * len(letters)
        # A throwaway machine promises only what has left it.
        promises = ("sent",) if command.client == JOB else ("sent", "queued")
        for letter, answer in zip(letters, answers, strict=True):
            name = by_id[answer.get("id")] = letter["subject"]
            found.letters[name] = letter
            if "--idempotency-key" in command.words:
                keyed.add(name)
            if answer.get("status") == "sent":
                found.landed.setdefault(name, command)
            if answer.get("status") in promises:
                found.accepted.add(name)
            elif answer.get("status") == "returned" or (command.status and "id" not in answer):
                found.refused.add(name)
    for command in (*evidence.ran("mail outbox"), *evidence.ran("mail check")):
        items = command.result.get("items") or command.result.get("returned", ())
        found.returned.update(by_id.get(item["id"]) for item in items if item["status"] == "returned")
    return found._replace(refused=(found.refused | found.returned) - keyed)


def shown(evidence):
    """Each copy that was printed, with its body, its verdict and the command."""
    for command in evidence.ran("cat"):
        for letter in (letter_in(printed["file"]) for printed in command.printed):
            yield Copy(command.client, letter.name), letter.body, None, command
    for command in evidence.ran("mail check"):
        for mail in (mail for printed in command.printed for mail in printed.get("messages", ())):
            yield Copy(command.client, name_of(mail)), mail["body"], mail["trust"], command


def listed_as_held(command):
    groups = command.result.get("held", ())
    return {Copy(mail["recipient"], name_of(mail)) for group in groups for mail in group["messages"]}


def arrived_once(evidence):
    sent, fates = posted(evidence), evidence.ledger.fates
    for copy, fate in fates.items():
        letter = sent.letters.get(copy.name)
        if fate.arrivals > 1:
            yield f"{copy} arrived {fate.arrivals} times"
        if fate.place == "deleted":
            yield f"{copy} is not on the hub any more"
        if copy.name in sent.refused:
            yield f"{copy} arrived, though its sender was told that it had failed"
        if letter and copy.recipient not in letter["to"]:
            yield f"{copy} was not addressed there"
        if letter and evidence.letter(fate.blob).body != letter["body"]:
            yield f"{copy} has another body"
    for name, letter in sent.letters.items():
        missing = [copy for recipient in letter["to"] if (copy := Copy(recipient, name)) not in fates]
        is_owed = name in sent.landed or (name in sent.accepted and name not in sent.returned)
        if is_owed or len(missing) < len(letter["to"]):
            yield from (f"{copy} is not on the hub" for copy in missing)


def _seen_whole(evidence):
    fates = evidence.ledger.fates
    return {
        copy for copy, body, *_ in shown(evidence) if copy in fates and evidence.letter(fates[copy].blob).body == body
    }


def read_only_when_seen(evidence):
    seen = _seen_whole(evidence)
    for copy, fate in evidence.ledger.fates.items():
        if fate.place in ("read", "pruned") and copy not in seen:
            yield f"{copy} is marked read, but was never shown whole"
        elif fate.place == "unread" and copy.recipient != "human" and not fate.came_in_pause:
            yield f"{copy} is still at {fate.path} after its recipient's last check"


def accounts(evidence):
    """What became of each copy that was accepted or reached the hub; None if nothing explains it."""
    ledger, sent, seen = evidence.ledger, posted(evidence), _seen_whole(evidence)
    listed = set().union(*map(listed_as_held, evidence.last("postmaster held")))
    withdrawals = {(command.client, command.words[2]) for command in evidence.ran("mail withdraw")}
    titles = {issue["title"] for issue in evidence.issues}

    def account(copy):
        if not (fate := ledger.fates.get(copy)):
            return "returned to the sender" if copy.name in sent.returned else None
        letter, kinds = evidence.letter(fate.blob), {event["kind"] for event in ledger.events.get(fate.commit, ())}
        if copy in seen:
            return "shown"
        if fate.place == "held" and kinds & {"loop", "hold"} and copy in listed:
            return "held by the moderator"
        if fate.place == "unread" and fate.came_in_pause and copy in listed:
            return "withheld for a pause"
        if fate.place == "withdrawn" and (letter.sender, letter.id) in withdrawals:
            return "withdrawn by the sender"
        if copy.recipient == "human" and copy.name in titles:
            return "filed as an issue"
        if (copy.recipient, fate.place, letter.sender) == ("human", "unread", "postmaster"):
            return "the postmaster's, left for a person"
        return None

    accepted = (Copy(recipient, name) for name in sent.accepted for recipient in sent.letters[name]["to"])
    return {copy: account(copy) for copy in (*ledger.fates, *accepted)}


def shown_or_accounted_for(evidence):
    for copy, account in accounts(evidence).items():
        if not account:
            yield f"{copy} was never shown, and nothing accounts for it: {evidence.ledger.fates.get(copy)}"


def pause_times(evidence):
    """The longest that each pause can have lasted: its target, start and end."""
    found, since = [], {}
    for command in evidence.ran("pause"):
        if "--undo" not in command.words:
            since.setdefault(command.words[1], command.start)
        elif command.status == 0 and command.words[1] in since:
            found.append((command.words[1], since.pop(command.words[1]), command.end))
    return found + [(target, start, float("inf")) for target, start in since.items()]


def no_check_misses_mail(evidence):
    """A check that leaves nothing over has shown all that was on the hub when it began, on a new machine too."""
    sent, first_shown, checks, pauses = posted(evidence), {}, defaultdict(list), pause_times(evidence)
    for copy, _, _, command in shown(evidence):
        first_shown.setdefault(copy, command.start)
    for command in evidence.ran("mail check"):
        if command.status == 0 and not command.result["remaining"]:
            checks[command.client].append(command)
    for copy, fate in evidence.ledger.fates.items():
        if not (sending := sent.landed.get(copy.name)) or fate.was_taken_out or fate.came_in_pause:
            continue
        own = checks[copy.recipient]
        after = bisect_right(own, sending.end, key=lambda command: command.start)
        if after < len(own) and first_shown.get(copy, float("inf")) > own[after].start:
            during = (target for target, start, end in pauses if start < own[after].end and own[after].start < end)
            if not any(covers(target, sending.client) for target in during):
                yield f"{copy} was on the hub at {sending.end}, and the check at {own[after].start} missed it"


def verdicts_hold(evidence):
    """Whatever was merged, and whichever checkpoint the reader started from."""
    for copy, _, trust, command in shown(evidence):
        if trust and (fate := evidence.ledger.fates.get(copy)):
            expected = "unsigned" if evidence.letter(fate.blob).sender in PEOPLE else "verified"
            if trust != expected:
                yield f"{copy} was shown as {trust} at {command.start}, though it is {expected}"


def one_issue_per_ticket(evidence):
    tickets = {copy.name: fate for copy, fate in evidence.ledger.fates.items() if copy.name.startswith(TICKET)}
    issues = Counter(issue["title"] for issue in evidence.issues if issue["title"].startswith(TICKET))
    for ticket, fate in tickets.items():
        if issues[ticket] > 1 or (not issues[ticket] and fate.place != "held"):
            yield f"{ticket} has {issues[ticket]} issues"
    yield from (f"the issue {title} has no ticket" for title in issues.keys() - tickets.keys())
