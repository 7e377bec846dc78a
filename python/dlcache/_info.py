"""Saying what a cache or a dataset holds."""

import html
import json
import os
from typing import Any

import numpy as np

from dlcache import _command, _core, _reopening, _values
from dlcache._concat import as_dataset
from dlcache._dataset import Dataset
from dlcache._plural import counted

_MAX_CLASSES_SHOWN = 100
_WIDTH = 88


class Info(dict[str, Any]):
    """A dict that prints as a readable report, in a terminal and in a notebook."""

    def __init__(self, facts: dict[str, Any], text: str) -> None:
        super().__init__(facts)
        self._text = text.rstrip("\n")

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(self._text)}</pre>'


def info(
    source: _values.PathLike | Dataset, *, stats: bool = False, split: str | None = None
) -> Info:
    """Describes a cache or a dataset, as the command `dlcache info` does.

    Args:
        source: A cache's folder, or a dataset.
        stats: Also reads the images, and computes the mean, standard deviation and range of each
            channel. `source` must be a folder.
        split: The split whose images `stats` reads. The default is "train".

    Returns:
        A dict that prints as a readable report, in a terminal and in a notebook.

        For a folder, it has the keys that `dlcache info --json` prints. For a dataset, it has that
        dataset's own "samples", "classes", "class_counts" and "fields", and "caches" describes each
        cache that the dataset reads. "class_counts" counts the samples of each class, or the
        instances if only they have labels. It is None for a view and for a dataset without labels.
    """
    if isinstance(source, str | bytes | os.PathLike):
        flags = {"stats": stats, "with-text": True}
        facts = _command.run("info", [source], {"split": split}, flags)
        text = facts.pop("text")
        return Info(facts, text)
    if stats or split is not None:
        raise ValueError(
            "stats and split apply only to a whole cache, not to a dataset. Pass the cache's "
            "folder, as in info(path, stats=True)"
        )
    return _describe_dataset(as_dataset(source))


def _quote(text: str) -> str:
    """As the command does, this lets no control character reach a terminal."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _wrap(items: list[str]) -> str:
    """Joins the items with commas, in lines that start below the first and break none of them."""
    lines: list[list[str]] = []
    for item in items:
        if not lines or len(", ".join([*lines[-1], item])) > _WIDTH:
            lines.append([])
        lines[-1].append(item)
    return f",\n{'':<10}".join(map(", ".join, lines))


def _count_classes(data: Dataset) -> list[int] | None:
    """Counts the samples, or else the instances, of each class."""
    labels = [name for name, field in data.fields.items() if field.kind == "label"]
    if not labels or not data.classes or data._core.is_view():
        return None
    column = data.column(min(labels, key=lambda name: data.fields[name].per_instance))
    values = np.concatenate([np.empty(0, np.int64), *column]) if type(column) is list else column
    return [int(n) for n in np.bincount(values[values >= 0], minlength=len(data.classes))]


def _describe_cache(path: str, cache_id: str) -> Info:
    try:
        found = info(path)
    except _core.Error:
        found = None
    if found is not None and found["id"] == cache_id:
        return found
    text = (
        f"cache     {_quote(path)}, id {cache_id}, which has been replaced or removed since this "
        "dataset opened it"
    )
    return Info({"path": path, "id": cache_id}, text)


def _describe_dataset(data: Dataset) -> Info:
    opened = [
        (os.fsdecode(core.path()), json.loads(core.manifest())["id"])
        for core in _reopening.find_caches(data._core)
    ]
    caches = [_describe_cache(*version) for version in dict.fromkeys(opened)]
    counts = _count_classes(data)
    names = [_quote(name) for name in data.classes[:_MAX_CLASSES_SHOWN]]
    if counts:
        names = [f"{name} {count}" for name, count in zip(names, counts, strict=False)]
    names += ["..."] if len(data.classes) > _MAX_CLASSES_SHOWN else []
    view = data._described["view"]
    lines = {
        "dataset": counted(len(data), "sample") + (f", as a {view['name']} view" if view else ""),
        "classes": _wrap(names),
        "fields": _wrap([_quote(name) for name in data.fields]),
    }
    text = "".join(f"{heading:<10}{line}\n" for heading, line in lines.items() if line)
    facts = {
        "samples": len(data),
        "classes": data.classes,
        "class_counts": counts,
        "fields": json.loads(data._core.describe())["fields"],
        "caches": caches,
    }
    return Info(facts, text + "".join(f"\n{cache}\n" for cache in caches))
