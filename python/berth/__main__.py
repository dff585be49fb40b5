"""The `berth` command of the Python distribution, which hands over to the compiled program."""

import os
import sys
from typing import NoReturn

from berth._paths import command_path


def main() -> NoReturn:
    os.execv(command_path(), ["berth", *sys.argv[1:]])


if __name__ == "__main__":
    main()
