"""Infers a Parquet or video file's split from its path, as Hugging Face and the layouts do."""

import re
from collections.abc import Sequence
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


def splits_of_tables(paths: Sequence[Path]) -> list[str]:
    """Takes the files' paths within their dataset."""
    found: list[str | None] = []
    for path in paths:
        numbered = NUMBERED_FILE.match(path.name)
        if numbered and path.parent.name == "data" and path.suffix == ".parquet":
            found.append(usual_split(numbered["split"]))
        else:
            found.append(next(filter(None, map(split_in_name, path.parts)), None))
    # Beside files that say "train", one such as "unsupervised" is a split of its own.
    return [
        split or (_own_name(path) if "train" in found else "train")
        for path, split in zip(paths, found, strict=True)
    ]


def _own_name(path: Path) -> str:
    numbered = NUMBERED_FILE.match(path.name)
    name = numbered["split"] if numbered else path.stem.rstrip("0123456789-_.")
    return ascii(name or path.parent.name or path.stem)[1:-1]
