import itertools
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from chalkboard.base.errors import Refused
from chalkboard.format.globs import match_all
from chalkboard.format.overlap import witness
from chalkboard.reservations import patterns


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def globs_of(*pieces, longest=3):
    part = st.lists(st.sampled_from(pieces), min_size=1, max_size=longest).map("".join)
    return st.lists(part.filter(lambda name: name not in (".", "..")), min_size=1, max_size=3).map("/".join)


def covers(pattern, path, fold=False):
    return bool(match_all([pattern], [path], fold))


FOLDERS = ["a", "ab", "B", "[a]", "é"]
FILES = ["b", "aa", "ba", "a.b", "A", "-", "]", "!", "1", "[b]", "aé", "[", ".a"]
TREE = [
    "/".join([*folders, name])
    for depth in range(3)
    for folders in itertools.product(FOLDERS, repeat=depth)
    for name in FILES
]
PIECES = ["a", "b", "B", "é", ".", "*", "*", "**", "**", "?", "[a]", "[!a]", "[^b]", "[a-b]", "[]-a]", "[b-a]", "[a-]"]
PIECES += ["[[:upper:]]", "[[:digit:]-]", "[[:nope:]]", "[[:a]", "[[]", "[", "]", "-", "!"]


@pytest.fixture(scope="module")
def git_matches(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")

    def git(*arguments, feed=""):
        command = ["git", "-c", "core.protectNTFS=false", *arguments]
        return subprocess.run(command, cwd=root, input=feed, capture_output=True, check=True, encoding="utf-8").stdout

    git("init")
    blob = git("hash-object", "-w", "--stdin").strip()
    git("update-index", "-z", "--index-info", feed="".join(f"100644 {blob}\t{path}\0" for path in TREE))
    return lambda pathspec: set(git("ls-files", "-z", "--", pathspec).split("\0")) - {""}


@seeded(150)
@given(st.lists(st.tuples(globs_of(*PIECES), st.sampled_from(["", "", "", "/"])).map("".join), min_size=1, max_size=3))
@example([".", "a", "a/", "[a]", "[a]/[b]", "a/*", "**/b", "a/**", "a/**/b", "**/**/*", "??/b", "a[/]b", "?b**"])
def test_patterns_match_what_git_matches(git_matches, several):
    covered = match_all(several, TREE)
    for number, pattern in enumerate(several):
        assert {path for path in covered if number in covered[path]} == git_matches(f":(glob){pattern}"), pattern


@seeded(60)
@given(globs_of("a", "A", "b", "B", "*", "**", "?", "[a-b]", "[A-B]"))
def test_ignoring_case_matches_what_git_matches(git_matches, pattern):
    assert set(match_all([pattern], TREE, fold=True)) == git_matches(f":(glob,icase){pattern}")


NAMES = ["".join(letters) for length in (1, 2) for letters in itertools.product("abA", repeat=length)]
SMALL_WORLD = ["/".join(parts) for depth in (1, 2, 3) for parts in itertools.product(NAMES, repeat=depth)]
SMALL_GLOBS = globs_of("a", "b", "A", "*", "**", "?", "[ab]", "[!a]", longest=2)


@seeded(150)
@given(SMALL_GLOBS, SMALL_GLOBS, st.booleans())
def test_overlap_agrees_with_brute_force(one, other, fold):
    path = witness(one, other, fold=fold)
    assert (path is None) == (witness(other, one, fold=fold) is None)
    if path is None:
        assert [0, 1] not in match_all([one, other], SMALL_WORLD, fold).values()
    else:
        assert match_all([one, other], [path], fold) == {path: [0, 1]}
        assert not {"", ".", ".."} & set(path.split("/"))


@pytest.mark.parametrize(
    ("one", "other", "path"),
    [
        ("src/**/*.py", "src/api/*", "src/api/.py"),
        ("src/*.py", "src/*.md", None),
        ("**/*.py", "**/*.md", None),
        ("src", "src/api/x.py", "src/api/x.py"),
        ("src/", "src2/", None),
        ("src/*", "src/api/x.py", None),
        (".", "docs/a.md", "docs/a.md"),
        ("app/[id]/page.tsx", "app/[[]id]/*", "app/[id]/page.tsx"),
        (".?", "?.", None),
        ("README.md", "readme.md", None),
    ],
)
def test_overlap_includes_files_that_do_not_exist(one, other, path):
    assert witness(one, other) == path


def test_a_file_is_a_folder_only_to_a_pattern_that_spells_it_as_one():
    assert witness("README.md", "**/*.py", files=(True, False)) is None
    assert witness("conf.d", "**/*.py") == "conf.d/.py"
    assert witness("conf.d/*.py", "conf.d", files=(False, True)) == "conf.d/.py"


def test_patterns_that_make_other_matchers_backtrack_finish():
    assert not covers("*a" * 200 + "b", "a" * 2000)
    assert not covers("**/a/" * 90 + "b", "a/" * 1000 + "c")
    assert witness("*a" * 60 + "/*", "*a" * 60 + "*") is None


def test_composed_and_decomposed_accents_are_one_name():
    assert covers("docs/re\u0301sume\u0301.md", "docs/résumé.md")


@pytest.mark.parametrize(
    ("folder", "typed", "stored"),
    [
        ("", "src/**/*.py", "src/**/*.py"),
        ("", "./src//api/", "src/api/"),
        ("", r"src\api\*.py", "src/api/*.py"),
        ("", r"app\[id]\page.tsx", "app/[id]/page.tsx"),
        ("", r"app/\[id\]/*", "app/[[]id]/*"),
        ("", ".", "."),
        ("app", "../docs/Read Me.md", "docs/Read Me.md"),
        ("app", ".", "app"),
        ("app/[id]", "page.tsx", "app/[id]/page.tsx"),
        ("app/[id]", "*.tsx", "app/[[]id]/*.tsx"),
        ("app", "{root}/src/*.py", "src/*.py"),
    ],
)
def test_typed_patterns_become_relative_to_the_root(tmp_path, folder, typed, stored):
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    assert patterns.from_root(typed.format(root=tmp_path), tmp_path, tmp_path / folder) == stored


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "empty"),
        ("../other", "outside"),
        ("/src/a.py", "outside"),
        ("a\x1b[2J", "control character"),
        (":(exclude)a", "magic"),
        ("src/*/", r"src/\*/\*\*"),
        ("a" * 501, "500 bytes"),
    ],
)
def test_unusable_patterns_are_refused_with_the_cause(tmp_path, typed, cause):
    with pytest.raises(Refused, match=cause):
        patterns.from_root(typed, tmp_path, tmp_path)


def test_patterns_that_cover_more_or_less_than_meant_get_a_warning(tmp_path):
    (tmp_path / "app/[id]").mkdir(parents=True)
    for broad in (".", "**", "*", "**/*", "**/*.py"):
        assert "very broad" in patterns.warning(broad, tmp_path)
    assert "not expanded" in patterns.warning("src/*.{ts,tsx}", tmp_path)
    assert "[[]" in patterns.warning("app/[id]/*.tsx", tmp_path)
    for ordinary in ("src/**", "**/package.json", "app/[id]/page.tsx"):
        assert patterns.warning(ordinary, tmp_path) is None
