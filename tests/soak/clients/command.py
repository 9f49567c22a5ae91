"""The `aim` program, which also tells the journal whether a daemon did the work: it then never imports the library."""

import os
import sys

import aim_cli


def _leave(status, leave=os._exit):
    if "chalkboard" not in sys.modules:
        os.write(1, b'{"served": true}\n')
    leave(status)


if __name__ == "__main__":
    os._exit = _leave
    aim_cli.main()
