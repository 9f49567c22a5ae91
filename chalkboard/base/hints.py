"""Commands as they are printed in hints."""

_program = "aim"
_options = ""


def set_program(name: str) -> None:
    global _program
    _program = name


def set_options(options: str) -> None:
    global _options
    _options = options


def program() -> str:
    return _program


def command(arguments: str) -> str:
    """A command line under the name that this program was invoked by."""
    return f"{_program}{'' if arguments.startswith('init') else _options} {arguments}"
