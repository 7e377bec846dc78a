"""Tells a Parquet or video file's split from its path, as Hugging Face and the layouts do."""

import re
from pathlib import Path

_USUAL = {
    "train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val",
    "test": "test", "testing": "test",
}  # fmt: skip
# These keep their names, since only a dataset's makers know what they are for.
_OTHERS = ("dev", "eval", "evaluation", "holdout", "minival")
# As in "train-00000-of-00004-5f0c2a9e.parquet".
NUMBERED_FILE = re.compile(r"(?P<split>.+)-(?P<number>\d{5})-of-(?P<count>\d{5})")


def usual_split(name: str) -> str:
    """Returns "val" for "Validation", and any other name as it is."""
    return _USUAL.get(name.lower(), name)


def is_split(name: str) -> bool:
    return name.lower() in (*_USUAL, *_OTHERS)


def split_in_name(name: str) -> str | None:
    found = {usual_split(word) for word in re.findall("[a-z]+", name.lower()) if is_split(word)}
    return found.pop() if len(found) == 1 else None


def split_of_table(relative: Path) -> str:
    """Takes a file's path within its dataset."""
    numbered = NUMBERED_FILE.match(relative.name)
    if numbered and relative.parent.name == "data" and relative.suffix == ".parquet":
        return usual_split(numbered["split"])
    return next(filter(None, map(split_in_name, relative.parts)), "train")
