"""The lowest version of each dependency, and tests that use it. `.ci/floors` has them printed."""

import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

_BOARD = "board/test_pages.py::test_a_thread_shows_markdown_and_each_recipients_status"
_MCP_OVER_HTTP = "hosts/test_mcp.py::test_http_serves_both_protocols_on_loopback_to_its_own_token_host_and_origin"
TESTS = {
    "click": "spine/on_floors.py::test_help_and_a_slip_in_a_command",
    "cryptography": "trust/test_primitives.py",
    "gitpython": "reservations/test_push.py::test_it_lands_tracked_changes_names_the_rest_and_reports_mail",
    "jinja2": _BOARD,
    "markdown-it-py": "test_markup.py",
    "mcp": _MCP_OVER_HTTP,
    "nats-py": "daemon/test_doorbell_tls.py",
    "platformdirs": "spine/test_workspaces.py::test_the_default_folders_are_where_platformdirs_puts_them",
    "pygithub": "postmaster/test_bridge.py::test_a_conversation_crosses_in_both_directions_without_echo",
    "pyrage": "trust/test_primitives.py",
    "python-dateutil": "spine/test_handwritten.py::test_a_date_that_is_unclear_comes_from_the_name_or_the_commit",
    "python-frontmatter": "spine/test_handwritten.py::test_every_way_of_typing_one_message_reads_the_same",
    "python-multipart": "board/test_pages.py::test_writing_sends_the_text_as_typed_and_once",
    "pyyaml": "spine/test_handwritten.py::test_every_way_of_typing_one_message_reads_the_same",
    "rich": "spine/on_floors.py::test_a_terminal_gets_colour",
    "starlette": _BOARD,
    "tomlkit": "hosts/test_setup.py::test_what_people_add_later_survives_setup_and_removal",
    "uvicorn": _MCP_OVER_HTTP,
    "watchdog": "daemon/test_daemon.py::test_mail_on_a_local_hub_shows_without_a_poll_and_stays_unread",
}


def floors():
    """For the package and the extras that users install."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    lines = project["dependencies"] + [line for extra in Requirement(*extras["all"]).extras for line in extras[extra]]
    for needed in map(Requirement, sorted(lines)):
        (lowest,) = [bound.version for bound in needed.specifier if bound.operator == ">="]
        yield needed, lowest


if __name__ == "__main__":
    if sys.argv[1:] == ["tests"]:
        print(*sorted({f"tests/{test}" for test in TESTS.values()}))
    else:
        print(*(f"{needed},=={lowest}" for needed, lowest in floors()), sep="\n")
