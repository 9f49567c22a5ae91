"""Stop loops, and pass mail that needs a person to an issue tracker."""

import time
from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.base import BadUsage, Hint, addresses, clock, count, do, first_few, first_lines, mention, one_line
from chalkboard.index import Copy
from chalkboard.mail import present, render
from chalkboard.moderation import quarantine
from chalkboard.operations.prune import PrunePayload
from chalkboard.rules import escalation
from chalkboard.session import Session


class ListHeld(Action[None], command="postmaster held"):
    """List mail in quarantine, with why, and mail that is waiting for the bridge."""

    limit: Annotated[int, Input("Messages listed for each reason.")] = 20

    def run(self, session: Session) -> Answer[None]:
        if offline := session.hub.sync_if_possible():
            session.warn(f"this is as of {clock.stamp(session.hub.synced_at)}. {offline}")
        groups, waiting = quarantine.held(session.index), escalation.waiting(session.index)

        def listed(copies: list[Copy]) -> dict[str, object]:
            messages = [present.summary(session, copy).as_json() for copy in copies[: self.limit]]
            return {"messages": messages, "remaining": len(copies) - len(messages)}

        lines = list[Hint | str]()
        for loop, copies in groups:
            why = one_line(f"{loop.rule}: {loop.reason}")
            lines.append(f"{f'Loop {mention(loop.id)}, ' * bool(loop.id)}{len(copies):,} held > {why}")
            lines += first_lines([*map(_line, copies)], self.limit, "  ")
        lines.append("To let mail through: " + do("postmaster release", "ID") if groups else "Nothing is held.")
        if waiting:
            lines.append(f"Waiting for the bridge, so nobody has been told: {count(len(waiting), 'message')}")
            lines += first_lines([*map(_line, waiting)], self.limit, "  ")
            lines.append("To file them, or learn why not: " + do("postmaster escalate"))
        held = [
            {"loop": loop.id or None, "rule": loop.rule, "reason": loop.reason, **listed(copies)}
            for loop, copies in groups
        ]
        return Answer(None, {"held": held, "waiting": listed(waiting)}, "\n".join(map(session.say, lines)), offline)


def _line(copy: Copy) -> str:
    route = f"{render.name(copy.sender)} -> {render.name(copy.recipient)}"
    return f"  {copy.id} {copy.date[:16]}Z {route} > {one_line(copy.subject, 120)}"


class ReleaseHeld(Action[list[Copy]], command="postmaster release"):
    """Put held mail back in its inbox. An ID is a message's, or a loop's for all its mail.

    That mail is never held again. Its loop ends too: repeats are accepted, and the rules count afresh.
    """

    wanted: Annotated[Sequence[str], argument("[ID]...")] = ()
    everything: Annotated[bool, Input("Release everything that is held.", flag="--all")] = False

    def check(self) -> None:
        if bool(self.wanted) == self.everything:
            raise BadUsage("Give either the IDs to release or --all.")

    def run(self, session: Session) -> Answer[list[Copy]]:
        groups = quarantine.release(session, self.wanted or None)
        copies = [copy for group in groups for copy in group.copies]
        ended = [group.loop.id for group in groups if group.loop.id]
        inboxes = first_few([*dict.fromkeys(render.name(copy.recipient) for copy in copies)], 8)
        lines = [f"Released {count(len(copies), 'message')} to {inboxes}." if copies else "Nothing was held."]
        result = {"released": [{"id": copy.id, "recipient": copy.recipient} for copy in copies], "loops": ended}
        return Answer(copies, result, "\n".join(lines + [f"Loop {one_line(loop, 96)} is ended." for loop in ended]))


class Prune(Action[None], command="postmaster prune"):
    """Take old read mail out of the hub's tree, which keeps a large hub fast.

    It stays in Git history, where search, threads and exports still find it. Unread and held mail is never touched.

    \b
      aim postmaster prune --older-than 30d
    """

    age: Annotated[str, Input("Such as 30d; a bare number is days.", "AGE", flag="--older-than")]
    dry_run: Annotated[bool, Input("Count, and change nothing.")] = False

    def run(self, session: Session) -> Answer[None]:
        # Dates have whole seconds, so this is rounded up, or an age of 0 would leave what was sent just now.
        before = clock.stamp(max(0, time.time() + 1 - clock.duration(self.age, "d")))
        session.hub.sync()
        session.require_history()
        messages, events = map(len, session.index.copies.prunable(before))
        what, delay = f"{count(messages, 'read message')} and {count(events, 'event')} from before {before}", None
        if not (messages or events):
            text = f"Nothing to prune: the tree has no read mail from before {before}."
        elif self.dry_run:
            text = f"would prune {what}"
        elif delay := session.acting_as(addresses.POSTMASTER).submit(PrunePayload(before=before)):
            text = f"queued: pruning {what}. Any later command delivers it.\n{delay}"
        else:
            text = f"pruned {what}; history keeps them"
        status = "dry_run" if self.dry_run else "queued" if delay else "pruned"
        fields = {"status": status, "before": before, "messages": messages, "events": events}
        return Answer(None, fields | {"reason": delay and str(delay)}, text)
