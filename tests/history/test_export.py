import email.policy
import errno
import json
import mailbox
import shutil
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from chalkboard.export import manifest, mbox, static_site
from chalkboard.export.gathering import ExportedThread, Letter
from chalkboard.mail.present import Mail
from tests.support import schemas

PIXEL = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==")
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
HOSTILE = (
    "<script>alert(1)</script>\n\n[click](javascript:alert(1)) ![spy](https://tracker.invalid/pixel.png)\n\n"
    "From nobody Mon Jan  1 00:00:00 2001\n>From here\n"
)

BLANK = Mail(**dict.fromkeys(Mail._fields))._replace(to=["team#bot"], cc=[], importance="normal", trust="unsigned")


def imported(path):
    with closing(mailbox.mbox(path)) as box:
        return [email.message_from_bytes(box.get_bytes(key), policy=email.policy.default) for key in box.iterkeys()]


def subjects(agent, name, *options):
    return [mail["Subject"] for mail in imported(agent.json("export", name, "--format", "mbox", *options)["open"])]


def dropped(message_id, date, **more):
    header = {"id": message_id, "from": "veteran", "subject": message_id, "date": date, **more}
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in header.items()) + "---\n\ntext"


@pytest.fixture
def hostile(backend, frontend):
    (backend.folder / "plot.png").write_bytes(PIXEL)
    (backend.folder / "logo.svg").write_bytes(SVG)
    backend.send("frontend", "</title><img src=x>", HOSTILE, "--attach", "plot.png", "--attach", "logo.svg")


def test_hostile_mail_is_one_exact_message_in_an_mbox(backend, hostile):
    [mail] = imported(backend.json("export", "out", "--format", "mbox")["open"])
    assert mail.get_body().get_content() == HOSTILE
    assert [(part.get_filename(), part.get_content_type(), part.get_content()) for part in mail.iter_attachments()] == [
        ("plot.png", "image/png", PIXEL),
        ("logo.svg", "application/octet-stream", SVG),
    ]
    assert (mail["X-Chalkboard-Trust"], mail["X-Chalkboard-Status"]) == ("verified", "frontend=unread")
    assert mail["X-Chalkboard-Thread"]


@pytest.mark.slow
def test_hostile_mail_is_inert_on_a_site_opened_from_disk(backend, hostile):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    start = Path(backend.json("export", "out")["open"])
    requests, dialogs = [], []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        page.goto(start.as_uri())
        page.get_by_role("link", name="</title><img src=x>").click()
        page.wait_for_load_state()
        assert page.title() == "</title><img src=x>"
        assert "<script>alert(1)</script>" in page.inner_text(".body")
        assert page.locator("script, [href^=javascript]").count() == 0
        assert page.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 1
        assert page.evaluate("getComputedStyle(document.body).maxWidth") != "none"
        with page.expect_download():
            page.get_by_role("link", name="logo.svg").click()
    assert dialogs == []
    assert all(url.startswith(start.parent.as_uri()) for url in requests)


def test_filters_choose_mail_and_replies_follow_their_parents_whatever_the_clocks_say(world, backend, frontend):
    world.commit(
        {
            "inbox/backend/1.md": dropped("answer", "2020-01-01T10:00:00Z", in_reply_to="question", thread="question"),
            "inbox/backend/2.md": dropped("more", "2020-01-03T10:00:00Z", in_reply_to="answer", thread="question"),
            "inbox/frontend/3.md": dropped("question", "2020-01-02T23:00:00Z"),
        }
    )
    backend.send("frontend,human", "Today")
    tip = world.tip()
    _, _, last = thread = imported(backend.json("export", "a", "--format", "mbox", "--thread", "more")["open"])
    assert [mail["Subject"] for mail in thread] == ["question", "answer", "more"]
    assert last["In-Reply-To"] == thread[1]["Message-ID"]
    assert last["References"].split() == [mail["Message-ID"] for mail in thread[:2]]
    assert subjects(backend, "b", "--team", "frontend") == ["question", "Today"]
    assert subjects(backend, "c", "--since", "2020-01-02", "--until", "2020-01-02") == ["question"]
    assert "No mail matches" in backend.aim("export", "d", "--until", "2019-01-01", status=1).err
    assert not (backend.folder / "d").exists()
    assert world.tip() == tip


def test_sealed_text_withdrawn_mail_and_blind_recipients_reach_no_bundle(world, backend, frontend):
    pytest.importorskip("pyrage")
    world.agent("auditor")
    (backend.folder / "plan.txt").write_text("kumquat plan")
    sealed = backend.send("frontend", "Private", "kumquat", "--seal", "--attach", "plan.txt")
    assert "kumquat" in frontend.aim("mail", "read", sealed).out
    backend.aim("mail", "withdraw", backend.send("frontend", "Oops", "kumquat"))
    backend.send("frontend", "Open", "--bcc", "auditor")

    result = frontend.json("export", "site")
    assert (result["messages"], len(result["warnings"])) == (2, 2)
    private, _ = imported(frontend.json("export", "box", "--format", "mbox")["open"])
    assert "sealed" in private.get_content()
    written = [path for name in ("site", "box") for path in (frontend.folder / name).rglob("*") if path.is_file()]
    content = b"".join(path.read_bytes() for path in written)
    assert b"Private" in content
    assert [word for word in (b"kumquat", b"auditor", b"BEGIN AGE") if word in content] == []


def test_forged_mail_is_flagged_and_a_copied_id_or_a_broken_file_hides_nothing(world, backend, frontend):
    (backend.folder / "log.txt").write_text("true")
    real = backend.send("frontend", "Real", "--attach", "log.txt")
    copied = dropped(real, "2020-01-01", subject="Fake").replace("veteran", "backend")
    world.commit({"inbox/frontend/fake.md": copied, "inbox/frontend/junk.md": b"\0\xff\1"})
    result = backend.json("export", "box", "--format", "mbox")
    mails = {mail["Subject"]: mail for mail in imported(result["open"])}
    assert result["warnings"] == ["Left out: 1 unreadable file."]
    assert mails["Real"]["Message-ID"] != mails["Fake"]["Message-ID"]
    assert ("FORGED" in mails["Fake"]["From"], "FORGED" in mails["Real"]["From"]) == (True, False)
    assert "holds forged mail" in Path(backend.json("export", "site")["open"]).read_text(encoding="utf-8")


def test_an_export_overwrites_nothing_and_leaves_nothing_half_written(backend, frontend, monkeypatch):
    backend.send("frontend")
    assert "overwrites nothing" in backend.aim("export", "core", status=1).err

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = sorted(backend.folder.iterdir())
    monkeypatch.setattr(manifest, "write", full)
    backend.aim("export", "out", status=75)
    assert sorted(backend.folder.iterdir()) == before


def test_a_bundle_shows_one_commit_though_the_hub_moves_while_it_is_written(world, backend, frontend, monkeypatch):
    backend.send("frontend")
    tip, write = world.tip(), mbox.write
    monkeypatch.setattr(mbox, "write", lambda *arguments: (frontend.check(), write(*arguments)))
    [mail] = imported(backend.json("export", "out", "--format", "mbox")["open"])
    assert mail["X-Chalkboard-Status"] == "frontend=unread"
    assert json.loads((backend.folder / "out" / manifest.MANIFEST).read_bytes())["commit"] == tip != world.tip()


def test_a_signed_bundle_is_told_apart_from_one_that_someone_else_signed(world, backend, frontend):
    backend.send("frontend")
    bundle = Path((done := backend.json("export", "out", "--sign"))["folder"])
    for name, schema in ((manifest.MANIFEST, "export-manifest"), (manifest.SIGNATURE, "export-signature")):
        schemas.validate(schema, json.loads((bundle / name).read_bytes()))
    assert "Signed by some key" in frontend.aim("verify", bundle).out
    assert "Signed by the expected signer" in frontend.aim("verify", bundle, "--signer", "backend").out
    assert frontend.json("verify", bundle, "--signer", "frontend", status=1)["signature"] == "unexpected"
    assert "has no key" in frontend.aim("verify", bundle, "--signer", "nobody", status=1).err
    (world.root / "backend.pub").write_text(json.loads((bundle / manifest.SIGNATURE).read_bytes())["key"])
    with world.offline():
        frontend.aim("verify", bundle, "--signer", "backend", status=75)
        for signer in (done["fingerprint"], "backend.pub"):
            assert frontend.json("verify", bundle, "--signer", signer, cwd=world.root)["signature"] == "expected"
    (bundle / "index.html").write_text("rewritten")
    assert frontend.aim("verify", bundle, status=1).out.startswith("changed: index.html\nFAILED")


def test_a_long_list_of_threads_is_split_into_linked_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(static_site, "_THREADS_PER_PAGE", 2)
    mail = [BLANK._replace(id=f"m{day}", subject=f"Day {day}", date=f"2020-01-0{day}T00:00:00Z") for day in (1, 2, 3)]
    static_site.write(tmp_path, [ExportedThread(f"../{one.id}", [Letter(one, [], [])]) for one in mail], "")
    first, second = ((tmp_path / name).read_text(encoding="utf-8") for name in ("index.html", "index-2.html"))
    assert "Day 3" in first and "Day 1" not in first and 'href="index-2.html"' in first
    assert "Day 1" in second
    assert len(list((tmp_path / "threads").iterdir())) == 3


LINES = st.lists(st.sampled_from(["From x", ">From ", "\n", " ", "=46", "x" * 73, "é", "."]), max_size=12).map("".join)
SUBJECTS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=120)


@settings(max_examples=60)
@given(SUBJECTS, LINES)
@example("=?utf-8?q?x=0ABcc:_y?=", "no newline at the end")
@example("many words " * 30 + "end", "blank lines at the end\n\n\n")
def test_any_subject_and_body_read_back_from_an_mbox(tmp_path, subject, body):
    mail = BLANK._replace(sender='Odd "name", <x>', subject=subject, date="2020-01-01T00:00:00Z", body=body)
    mbox.write(tmp_path, [ExportedThread("t", [Letter(mail._replace(id=name), [], []) for name in ("m1", "m2")])])
    assert [(mail["Subject"], mail.get_content()) for mail in imported(tmp_path / mbox.NAME)] == [(subject, body)] * 2


@pytest.mark.slow
def test_an_export_shows_the_marks_notes_and_pictures_that_the_board_does(world, backend, frontend):
    world.agent("docs")
    for name, content in {"plot.png": PIXEL, "fix.sql": b"select 1", "run.bat": b"dir"}.items():
        (backend.folder / name).write_bytes(content)

    def send(subject, *more):
        return backend.send("frontend,docs", subject, *more, "--thread", "bd-1")

    files = ("--attach", "plot.png", "--attach", "fix.sql", "--attach", "run.bat")
    first = send("Plan", "Before ![the plot](plot.png) after", *files)
    frontend.aim("mail", "ack", first, "--note", "On it")
    backend.aim("mail", "withdraw", first, "--to", "docs")
    backend.aim("mail", "withdraw", send("Oops", "kumquat"))
    second = backend.send("frontend", "New plan", "--supersedes", first, "--thread", "bd-1")
    world.commit({"inbox/docs/old.md": dropped("old", "2020-01-01", thread="bd-1", expires="2020-01-02T00:00:00Z")})

    site = Path(backend.json("export", "site")["folder"])
    page = next(site.glob("threads/*")).read_text(encoding="utf-8")
    for mark in ("withdrawn from docs", "superseded for frontend", "withdrawn", "expired"):
        assert f'caveat">{mark}<' in page
    assert f'superseded by <a href="#m-{second}"' in page and "On it" in page and "Before <img" in page
    assert "This message was withdrawn" in page and "kumquat" not in page
    assert sorted(path.name[17:] for path in site.glob("files/*")) == ["fix.sql", "plot.png", "run.bat.bin"]

    plan, oops, _, old = imported(backend.json("export", "box", "--format", "mbox")["open"])
    remarks = plan.get_payload(1).get_content()
    assert "Withdrawn from docs only." in remarks and "> On it" in remarks
    assert [mail["X-Chalkboard-Marks"] for mail in (oops, old)] == ["withdrawn", "expired"]
    assert "kumquat" not in oops.as_string()
