"""The manual, checked against the product."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from jsonschema import Draft202012Validator

from tests.support import reference, schemas

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = dict(reference.walk())


def read(page):
    return page.read_text(encoding="utf-8")


def test_the_command_reference_is_current():
    assert read(reference.PAGE) == reference.text(), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_link_in_a_page_exists(page):
    for line in re.findall(r"(?:^(?:\$ )?|`|&& )aim ([^`\n#]+)", read(page), re.MULTILINE):
        path, options = ("aim",), {"--help", "--as", "--hub"}
        words = re.sub(r"""--(as|hub) \S+|"[^"]*"|'[^']*'| -- .*""", "", line).split()
        for word in words:
            if (*path, word) not in COMMANDS:
                assert not (isinstance(COMMANDS[path], click.Group) and re.fullmatch("[a-z]+", word)), line
                break
            path = (*path, word)
        options |= {name for param in COMMANDS[path].params for name in param.opts + param.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= options, line
    for target, anchor in re.findall(r"\]\((?!http|/)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", read(page))):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in read(PAGES[0])] == []


def test_the_manual_stays_short():
    words = {page: len(read(page).split()) for page in PAGES}
    newcomers_path = [PAGES[0], *(ROOT / "docs").glob("*.md")]
    assert sorted(page.name for page in newcomers_path) == ["README.md", "agent-guide.md", "guide.md"]
    assert sum(words[page] for page in newcomers_path) < 3_500
    assert sum(words.values()) <= 24_658  # the manual of release 8ac8fef


def test_every_command_with_json_has_a_valid_schema():
    for path in schemas.ROOT.rglob("*.schema.json"):
        Draft202012Validator.check_schema(json.loads(path.read_bytes()))
    known = {path.name.removesuffix(".schema.json") for path in (schemas.ROOT / "results").iterdir()}
    reporting = [
        path
        for path, command in COMMANDS.items()
        if not isinstance(command, click.Group) and any("--json" in param.opts for param in command.params)
    ]
    assert [path for path in reporting if not known & {"-".join(path[1:end]) for end in (2, 3, 4)}] == []


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="needs bash 4.4 or newer")
def test_completion_works_in_bash_as_documented():
    setup = re.search(r"\| bash \| `(.*)` \|", read(ROOT / "docs" / "reference" / "configuration.md"))[1]
    script = f"""PATH={Path(sys.executable).parent}:$PATH; {setup}
        try() {{ COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMPREPLY=()
            _aim_completion aim; echo "${{COMPREPLY[*]}}"; }}
        try aim mail che; try aim mail send --importance ur"""
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == ["check", "urgent"]
