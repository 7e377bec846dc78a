"""Makes the nouns of a message agree with a count."""


def counted(count: int, one: str, many: str | None = None) -> str:
    """Returns text such as "1 image" or "2 images". Pass `many` if it is not `one` with an "s"."""
    return f"{count} {one if count == 1 else many or one + 's'}"
