"""How the library speaks to whoever is asking."""

from chalkboard.base.hints import Shell, Step, Tip


class Door:
    """Each way in has its own. This one words hints for a shell, and has nobody to pass remarks to."""

    has_folder = True  # patterns start from the asker's folder, rather than from the repository's root

    def word(self, part: Step | Tip, shell: Shell) -> str:
        return shell.word(part)

    def remark(self, text: str) -> None:
        """Something beside the result, said at once."""

    def progress(self, work: str, done: int, total: int) -> None:
        """Long work has got this far."""
