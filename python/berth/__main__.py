"""The `berth` command of the Python distribution, which hands over to the compiled program."""

import os
import signal
import sys
from typing import NoReturn

from berth._paths import command_path


def main() -> NoReturn:
    # Python ignores this signal and the program would inherit that, making `berth inspect | head` an error.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command_path(), ["berth", *sys.argv[1:]])


if __name__ == "__main__":
    main()
