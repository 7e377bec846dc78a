"""The `dlcache` command: hands over to the native executable."""

import os
import sys

from dlcache._command import EXECUTABLE


def main() -> None:
    os.execv(EXECUTABLE, ["dlcache", *sys.argv[1:]])


if __name__ == "__main__":
    main()
