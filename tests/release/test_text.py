"""Agents pay for every character that the mail commands print."""

from benchmarks import reading
from chalkboard.base import clock
from tests.support.release import RELEASES, today


def test_mail_commands_print_a_third_less_than_the_first_release(release, tmp_path):
    def characters(client):
        day = clock.stamp()[:10]
        total = sum(counts.total() for counts in reading.exchange(tmp_path, client))
        return total if clock.stamp()[:10] == day else characters(client)  # yesterday's mail is shown with its date

    assert characters(today) <= (reading.AT_MOST if release.folder.name == RELEASES[0] else 1) * characters(release)
