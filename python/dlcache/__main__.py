"""The `dlcache` command: hands over to the native executable."""

import os
import sys

from dlcache._command import EXECUTABLE, environment


def main() -> None:
    os.execve(EXECUTABLE, ["dlcache", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
