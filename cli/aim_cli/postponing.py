"""Putting off the parts of the standard library that are imported at every start and seldom used.

`pathlib` brings in a parser of URLs and IP addresses, and `subprocess` the locale tables. Those imports are not ours to
move, so each name is given a stand-in, which imports the real module when it is first used.
"""

import _thread
import sys

# With each, the functions that others import by name, which is not yet a use.
_SELDOM_USED = {
    "urllib.parse": ("quote_from_bytes", "urlsplit"),
    **dict.fromkeys(("locale", "subprocess", "shlex", "struct", "unicodedata", "socket", "heapq"), ()),
}
_swapping = _thread.allocate_lock()


def postpone_imports() -> None:
    for name, functions in _SELDOM_USED.items():
        if name not in sys.modules:
            _stand_in_for(name, functions)


def _stand_in_for(name: str, functions: tuple[str, ...]) -> None:
    stand_in = type(sys)(name)

    def real(attribute: str) -> object:
        if attribute in ("__path__", "__file__"):  # asked by `from ... import`, and by what looks at every module
            raise AttributeError(attribute)
        with _swapping:
            if sys.modules.get(name) is stand_in:
                del sys.modules[name]
        __import__(name)
        vars(stand_in).update(vars(sys.modules[name]))
        return getattr(sys.modules[name], attribute)

    def later(function: str) -> object:
        return lambda *arguments, **options: real(function)(*arguments, **options)  # type: ignore[operator]

    vars(stand_in).update({function: later(function) for function in functions}, __getattr__=real)
    package, _, child = name.rpartition(".")
    if package:
        setattr(__import__(package), child, stand_in)
    sys.modules[name] = stand_in
