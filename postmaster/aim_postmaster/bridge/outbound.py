"""Mail to the tracker, exactly once: claim, look for what is already there, write, record."""

from aim_postmaster.bridge import claims, issue_text, tickets
from aim_postmaster.bridge.target import Target
from aim_postmaster.bridge.tickets import Issue, Ticket
from aim_postmaster.bridge.tracker import Post, TrackerError
from aim_postmaster.moderator_mail import safe_subject
from aim_postmaster.report import Report, Ruling, Step
from chalkboard.base import addresses, ids
from chalkboard.format import EventKind
from chalkboard.index import Copy
from chalkboard.mail import present
from chalkboard.mail.draft import Draft
from chalkboard.moderation.decisions import Decision
from chalkboard.rules import approvals

_MOST_PER_SWEEP = 40  # GitHub allows 500 new issues and comments an hour, and there are twelve sweeps in one


class Filing:
    def __init__(self, target: Target, since: float, report: Report) -> None:
        self.target, self.session, self.tracker = target, target.session, target.tracker
        self.since, self.report = since, report
        self.issues: dict[str, Issue] = {}
        self.records: list[Step] = []
        self.posted: dict[str, Post] = {}

    def file(self, items: list[Ticket]) -> str:
        """Returns why any of `items` still wait. Raises TrackerError, after recording what was done."""
        items = items[:_MOST_PER_SWEEP]
        deadline = claims.take(self.session, self.tracker, items)
        self._look()  # only now: until the claim was ours, its last holder could still be writing
        try:
            for item in items:
                self._settle(item, deadline)
        finally:
            self.report.act(self.session, self.records)
        return "the next sweep files it" if deadline else "another postmaster is filing"

    def _look(self) -> None:
        tracker = self.tracker
        for post in sorted(tracker.issues(self.since) + tracker.comments(self.since), key=lambda post: post.created):
            if (name := issue_text.marked_id(post.body)) and tracker.is_a_postmasters(post):
                self.posted.setdefault(name, post)

    def _settle(self, item: Ticket, deadline: float | None) -> None:
        copy, index = item.copy, self.session.index
        if tickets.issue_of(index, copy.id):
            return
        issue = item.follows and (self.issues.get(item.follows) or tickets.issue_of(index, item.follows))
        post = self.posted.get(copy.id)
        if not post and item.follows and not issue:
            return
        if not post and issue and item.is_repeat:
            self._record(copy, issue, "skip", issue.url)
            return
        if not post and deadline and self.tracker.now() < deadline:
            try:
                post = self._write(copy, issue or None)
            except TrackerError as error:
                if not error.about_the_text:
                    raise
                self.report.fault = error
        if post:
            landed = Issue(self.tracker.repository, post.number, post.url.partition("#")[0])
            self._record(copy, landed, "comment" if post.comment_id else "file", post.url)

    def _write(self, copy: Copy, issue: Issue | None, *, bare: bool = False) -> Post:
        (mail,) = present.with_bodies(self.session, [copy], unseal=False)
        text = issue_text.compose(mail, safe_subject(copy), self.target.link(copy), bare=bare)
        if not bare and (question := approvals.question_in(copy)):
            text = issue_text.of_question(question, mail, self.target.link(copy)) or text
        try:
            if issue:
                return self.tracker.comment(issue.number, text.body)
            return self.tracker.open_issue(text.title, text.body, self.target.assignees())
        except TrackerError as error:
            if issue and (error.status in (404, 410, 423) or (error.status == 403 and "locked" in error.cause)):
                return self._write(copy, None)  # the issue was deleted or locked, and the conversation goes on
            if error.about_the_text and not bare:
                return self._write(copy, issue, bare=True)
            if error.may_have_landed:
                self._look()
                if post := self.posted.get(copy.id):
                    return post
            raise

    def _record(self, copy: Copy, issue: Issue, action: str, url: str) -> None:
        self.issues[copy.id] = issue
        event = {"id": ids.derived_id(EventKind.ESCALATION, copy.id), "kind": EventKind.ESCALATION, "target": copy.id}
        where = {"repository": issue.repository, "issue": issue.number, "url": issue.url}
        detail = {"file": "as issue", "comment": "as a comment on issue", "skip": "it repeats issue"}[action]
        detail += f" {issue.number} of {issue.repository}"
        link = self._link_mail(copy, issue) if action == "file" else None
        decision = Decision(f"Escalate: {copy.id}: {detail}", [{**event, **where}], link)
        self.records.append((decision, [Ruling(action, copy.id, detail, url=url)]))

    def _link_mail(self, copy: Copy, issue: Issue) -> Draft | None:
        sender = copy.sender or ""
        if copy.auto or sender in addresses.RESERVED or not tickets.takes_mail(self.session.index, sender):
            return None
        body = f"Your message {copy.id} is now {issue.url}\nComments there come back to you in this thread.\n"
        subject = f"Filed as issue {issue.number}: {safe_subject(copy)}"
        return Draft(sender, subject, body, auto=True, quiet=True, thread=ids.as_id(copy.thread))
