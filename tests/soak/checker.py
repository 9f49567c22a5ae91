"""The promises, judged from the evidence alone. Nothing here, or in what it imports, imports the product."""

from collections import Counter

from tests.soak.evidence import JOB, PEOPLE
from tests.soak.promises import checkpoints, mail, upkeep, work

PROMISES = (
    *(mail.arrived_once, mail.read_only_when_seen, mail.shown_or_accounted_for, mail.no_check_misses_mail),
    *(mail.verdicts_hold, mail.one_issue_per_ticket),
    *(work.leases_exclude, work.tasks_have_one_owner, work.pauses_bind),
    *(checkpoints.checkpoints_are_true, upkeep.machines_agree, upkeep.no_repair),
)


def violations(evidence):
    """By the name of each promise that was broken."""
    return {promise.__name__: found for promise in PROMISES if (found := list(promise(evidence)))}


def figures(evidence):
    ledger, sent, seen = evidence.ledger, mail.posted(evidence), [copy for copy, *_ in mail.shown(evidence)]

    def ended(name, status=0, code=None):
        return sum(command.status == status and command.code == code for command in evidence.ran(name))

    in_batches = {
        letter["subject"] for command in evidence.ran("send_many") for letter in command.began.get("letters", ())
    }
    steps = Counter(event["step"] for _, event in ledger.of_kind("task"))
    rules = Counter(event.get("rule", "urgent_unread") for _, event in ledger.of_kind("loop", "hold", "overdue"))
    accounts = Counter(mail.accounts(evidence).values())
    return {
        "messages accepted": len(sent.accepted),
        "of them in library batches": len(sent.accepted & in_batches),
        "of them by plain Git": sum(sending.client in PEOPLE for sending in sent.landed.values()),
        "sends that failed or were killed": len(sent.letters.keys() - sent.accepted),
        "copies that reached the hub, with automatic mail": len(ledger.fates),
        **{f"copies {account or 'NOT ACCOUNTED FOR'}": number for account, number in accounts.most_common()},
        "copies shown again": len(seen) - len(set(seen)),
        "copies held or withdrawn at some time": sum(fate.was_taken_out for fate in ledger.fates.values()),
        "copies that came during their sender's pause": sum(fate.came_in_pause for fate in ledger.fates.values()),
        "copies pruned": sum(fate.place == "pruned" for fate in ledger.fates.values()),
        "commits": len(evidence.history),
        "merges": sum(len(commit.parents) > 1 for commit in evidence.history),
        "commands": len(evidence.commands),
        "commands served by a daemon": sum(command.served for command in evidence.commands),
        "commands killed": sum(command.status is None for command in evidence.commands),
        "commands told to try later": sum(command.status == 75 for command in evidence.commands),
        "commands refused for a pause": sum(command.code == "paused" for command in evidence.commands),
        "background processes": len(list(evidence.outputs.glob("background-*"))),
        "leases granted": ended("reserve"),
        "leases refused for a conflict": ended("reserve", 1, "conflict"),
        "claims granted": ended("task claim"),
        "tasks": len(ledger.tasks),
        **{
            f"times that a task was {step}": steps[step] for step in ("done", "dropped", "taken", "undone", "cancelled")
        },
        "pauses": len(ledger.of_kind("pause")),
        "throwaway machines that joined": sum(one.client == JOB and one.status == 0 for one in evidence.ran("init")),
        "of them from a checkpoint": sum(bool(command.began.get("shallow")) for command in evidence.commands),
        "checkpoints": sum(checkpoints.HEADING in commit.edits for commit in evidence.history),
        **{f"rulings by the rule {rule}": number for rule, number in sorted(rules.items())},
        "issues": len(evidence.issues),
    }
