"""Adds context to an exception that the user's code has raised."""


def add_note(error: BaseException, note: str) -> None:
    """Does what `BaseException.add_note` does, which Python 3.10 lacks."""
    vars(error).setdefault("__notes__", []).append(note)
