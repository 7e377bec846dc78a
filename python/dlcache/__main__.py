"""The `dlcache` command. `dlcache yolo` runs in Python, and the rest in the native executable."""

import os
import sys

from dlcache._command import EXECUTABLE, environment


def _yolo(arguments: list[str]) -> None:
    # Ultralytics reads its arguments from this list. It saves predictions by default only if the
    # program's name ends in "yolo", and reports crashes to its makers only if that is all of it.
    sys.argv[:] = ["dlcache yolo", *arguments]
    try:
        from dlcache.integrations.ultralytics._command import run
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == "ultralytics"
        remedy = (
            "`dlcache yolo` needs Ultralytics, which is not installed. Run: pip install ultralytics"
        )
        sys.exit(f"dlcache: {remedy if is_absent else error}")
    run()


def main() -> None:
    if sys.argv[1:2] == ["yolo"]:
        _yolo(sys.argv[2:])
    else:
        os.execve(EXECUTABLE, ["dlcache", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
