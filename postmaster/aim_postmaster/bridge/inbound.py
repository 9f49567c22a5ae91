"""People's comments, and the closing of an issue, as mail in the thread that it came from."""

import re
from collections.abc import Iterator

from aim_postmaster.bridge import consent, issue_text, tickets
from aim_postmaster.bridge.target import Target
from aim_postmaster.bridge.tracker import Post
from aim_postmaster.moderator_mail import safe_subject
from aim_postmaster.report import Report, Ruling, Step
from chalkboard.base import addresses, ids, limits, one_line
from chalkboard.format import EventKind, State, documents, secrets
from chalkboard.index import Copy, Index
from chalkboard.mail.draft import Draft
from chalkboard.moderation.decisions import Decision

_LONGEST = limits.BODY_BYTES // 5  # characters, each of up to four bytes


def bring_back(target: Target, since: float, report: Report) -> None:
    index, tracker = target.session.index, target.tracker
    comments = tracker.comments(since) if target.policy.comments != "nobody" else []
    news = [(post.created, post) for post in comments if not issue_text.marked_id(post.body) and not post.by_app]
    issues = {post.number: post for post in tracker.issues(since)}
    news += [(post.closed, post) for post in issues.values() if post.closed]
    news.sort(key=lambda dated: (dated[0], not dated[1].comment_id))  # "comment and close" is in that order
    filed, steps = _filed(index, tracker.repository) if news else {}, list[Step]()
    for _, post in news:
        mail_id = ids.derived_id(tracker.repository.lower(), str(post.number), str(post.comment_id or post.closed))
        if post.number in filed and not index.events.with_id(mail_id):
            conversation = [copy for name in filed[post.number] for copy in index.copies.with_id(name)]
            steps += _as_mail(target, post, issues.get(post.number), mail_id, conversation) if conversation else ()
    report.act(target.session, steps)


def _filed(index: Index, repository: str) -> dict[int, list[str]]:
    """The messages on each issue, starting with the one that opened it."""
    filed: dict[int, list[str]] = {}
    for event in index.events.every(EventKind.ESCALATION):
        if (issue := tickets.Issue.of(event)) and issue.repository.lower() == repository.lower():
            filed.setdefault(issue.number, []).append(event.target)
    return filed


def _readers(index: Index, conversation: list[Copy]) -> list[str]:
    names = [name for copy in conversation if not copy.fields.get("bcc") for name in (copy.sender, copy.recipient)]
    # The answer to one of the moderator's notices goes to those whom it was about.
    if event := index.events.with_id(conversation[0].id):
        names += [*documents.strings(event.fields.get("parties")), event.recipient]
    return [name for name in dict.fromkeys(names) if name and tickets.takes_mail(index, name)][: limits.RECIPIENTS]


def _as_mail(target: Target, post: Post, issue: Post | None, mail_id: str, conversation: list[Copy]) -> Iterator[Step]:
    opening, author = conversation[0], one_line(post.author, 60)
    about = re.sub(r"(?i)^(?:re: *)+", "", safe_subject(opening))
    kind, actor = "comment", addresses.POSTMASTER
    is_empowered = bool(post.comment_id) and consent.is_a_persons(target, post)
    subject, detail = f"Re: {about}", f"{author} commented on issue {post.number}"
    if not post.comment_id:  # only collaborators can close an issue that they did not open
        kind, subject, detail = "closed", f"Closed: {about}", f"issue {post.number} was closed"
        body = f"The issue was closed: {post.url}\n"
    elif is_empowered or target.speaks_for_human(post.author):
        actor, body = addresses.HUMAN, f"{author} wrote at {post.url}\n\n{_words(post)}\n"
    elif target.policy.comments == "anyone":
        body = f"{author}, who is NOT a collaborator, wrote at {post.url}\n\n{_words(post)}\n"
    else:
        return
    by_a_person, mail = actor == addresses.HUMAN, None
    to_human = [copy for copy in conversation if copy.recipient == addresses.HUMAN]
    if readers := _readers(target.session.index, conversation):
        # Whoever waits for a person's answer waits for one to the last thing they asked.
        asked = next((copy for copy in reversed(to_human) if not copy.auto), opening)
        mail = Draft(readers, subject, body, thread=ids.as_id(opening.thread), in_reply_to=asked.id)
        mail = mail._replace(importance="high") if by_a_person else mail._replace(auto=True)
    event = {"id": mail_id, "kind": kind, "target": opening.id, "url": post.url}
    seen = to_human if by_a_person or kind == "closed" else []
    relayed = {"account": consent.account_of(target, post)} if is_empowered else {}
    events: list[dict[str, object]] = [{**event, **relayed}]
    if is_empowered and (answer := consent.answer_in(target, post, issue, conversation)):
        events.append({"id": ids.new_id(), **answer, **relayed, "url": post.url})
    decision = Decision(f"{kind.capitalize()}: {detail}", events, mail, seen, State.READ, actor=actor)
    yield decision, [Ruling("return", mail_id, detail, url=post.url)]


def _words(post: Post) -> str:
    if secret := secrets.find(post.body):
        return f"(Not copied to the hub, because line {secret.line} looks like {secret.kind}.)"
    words = re.sub("[\0\ud800-\udfff]", "\ufffd", post.body).replace("\r\n", "\n").strip("\n")
    return words[:_LONGEST] + "\n\n(Only the start is shown.)" * (len(words) > _LONGEST)
