"""A typed file has one id, however much of its header a version can read."""

from tests.spine.test_header_forms import AMBIGUOUS, HEADERS, NO_HEADERS, PLAIN

WITH_IDS = [
    '---json\n{"id": "one", "from": "ann"}\n---\n',
    '---\n{"id": "two", "from": "ann"}\n---\n',
    '{\n"id": "three", "from": "ann", "to": "me"\n}\n',
    '+++\nid = "four"\nfrom = "ann"\n+++\n',
    "---yaml\nid: five\nfrom: ann\n---\n",
    f"---\nid: six\n---\n{PLAIN}",
    f"Id: seven\n{PLAIN}",
    "---\nid: eight\nauthor: ann\n...\n",
    "---\nid: nine\r\nfrom: ann\r\n---\r\n",
    f"---\nticket: *alias\n---\n{PLAIN}",
]


def test_typed_files_keep_the_ids_that_the_release_gave_them(world, release):
    texts = [*(header for header, _ in HEADERS.values()), *NO_HEADERS, *AMBIGUOUS, *WITH_IDS]
    world.commit({f"inbox/me/{number}.md": text for number, text in enumerate(texts)})
    old, new = release(world.agent("me", "old", init=False)), world.agent("me", "new", init=False)
    before, now = (sorted(mail["id"] for mail in reader.unread()) for reader in (old, new))
    assert before == now
    assert len(now) == len(texts)
