"""What a command leaves unimported."""

import pytest


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("mail send backend Hi", {"chalkboard.index.follow"}),
        ("mail check", {"chalkboard.index.absorb", "chalkboard.session.signing"}),
        ("mail search word", {"chalkboard.mail.sending"}),
        ("who", {"chalkboard.index.absorb"}),
        ("postmaster sweep", {"aim_postmaster.bridge.run"}),
    ],
)
def test_an_everyday_command_imports_little(backend, frontend, words, unwanted):
    said = frontend.run(*words.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.split("|")[-1].strip() for line in said.splitlines()}
    assert "chalkboard.delivery.hub" in imported
    assert not imported & {"click", *unwanted}
