"""Finds which Parquet or Arrow files of a Hugging Face dataset are read, and in which splits."""

import collections
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dlcache import _core
from dlcache._sources import link, splits

_MAX_TEXT_BYTES = 16 << 20
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---", re.DOTALL)


def _read_text(file: Path) -> str:
    if not file.is_file():
        return ""
    if file.stat().st_size > _MAX_TEXT_BYTES:
        raise _core.Error(f"{str(file)!r} is larger than the limit of {_MAX_TEXT_BYTES >> 20} MiB")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise _core.Error(f"{str(file)!r} is not UTF-8. Save it as UTF-8") from None


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(_read_text(file) or "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        raise _core.Error(f"cannot read {str(file)!r}: {error}") from None


def read_card(folder: Path) -> dict[str, Any]:
    """Returns the YAML at the top of the dataset's README."""
    file = folder / "README.md"
    found = _FRONT_MATTER.match(_read_text(file))
    if not found:
        return {}
    yaml = link.require("yaml", "reading a dataset's README", "parquet")
    try:
        card = yaml.load(found[1], getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise _core.Error(f"cannot read the YAML in {str(file)!r}: {error}") from None
    return card if isinstance(card, dict) else {}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def features_in_card(card: dict[str, Any]) -> dict[str, Any]:
    """Returns the class names in the README. Only `datasets` also writes them into the files."""
    infos = _as_list(card.get("dataset_info"))
    features = {}
    for feature in _as_list(infos[0].get("features")) if len(infos) == 1 else []:
        if isinstance(dtype := feature.get("dtype"), dict) and "class_label" in dtype:
            names = dtype["class_label"]["names"]
            ordered = (
                names if isinstance(names, list) else [names[key] for key in sorted(names, key=int)]
            )
            features[feature["name"]] = {"_type": "ClassLabel", "names": ordered}
    return features


def _splits_in_card(folder: Path, card: dict[str, Any]) -> list[tuple[Path, str]] | None:
    configs = [config for config in _as_list(card.get("configs")) if config.get("data_files")]
    if not configs:
        return None
    found = []
    for config in configs:
        for entry in _as_list(config["data_files"]):
            split, patterns = (
                (entry["split"], entry["path"]) if isinstance(entry, dict) else ("train", entry)
            )
            for pattern in _as_list(patterns):
                files = sorted(
                    filter(
                        Path.is_file, folder.glob(re.sub(r"\*\*(?=[^/])|\*\*$", "**/*", pattern))
                    )
                )
                found += [
                    (file, splits.usual_split(split), config.get("config_name")) for file in files
                ]
    present = {name for _, _, name in found}
    if len(present) > 1:
        _refuse_configs(folder, sorted({file.parent for file, _, _ in found}))
    return [(file, split) for file, split, _ in found]


def _refuse_configs(folder: Path, parents: Sequence[Path]) -> None:
    tops = sorted({parent.relative_to(folder).parts[0] for parent in parents if parent != folder})
    raise link.RefusalError(
        f"{str(folder)!r} holds several configurations of a dataset. Pass the folder of one "
        "configuration, or a pattern that matches its files",
        [(f"To read {top!r}", {"source": str(folder / top)}) for top in tops[:6] if len(tops) > 1],
    )


def _check_complete(files: Sequence[Path]) -> None:
    """Rejects an interrupted download, which would otherwise look like a smaller dataset."""
    series = collections.defaultdict(set)
    for file in files:
        if found := splits.NUMBERED_FILE.match(file.name):
            series[file.parent, found["split"], int(found["count"])].add(int(found["number"]))
    for (parent, name, count), numbers in series.items():
        if len(numbers) < count:
            raise link.RefusalError(
                f"{str(parent)!r} has only {len(numbers)} of the {count} files of {name!r}",
                [
                    (
                        "To compile only the files that are present",
                        {"source": f"{parent}/{name}-*-of-{count:05}*{files[0].suffix}"},
                    )
                ],
            )


def _saved_files(folder: Path) -> list[Path]:
    """Returns the files that `save_to_disk` lists. Any others are caches of `map` or `filter`."""
    listed = _read_json(folder / "state.json").get("_data_files", [])
    return [folder / Path(entry["filename"]).name for entry in listed]


def find_splits(folder: Path, files: Sequence[Path], is_whole: bool) -> list[tuple[Path, str]]:
    """Returns the files to read, each with its split. `is_whole` says that SOURCE is the folder."""
    if is_whole and (saved := _saved_files(folder)):
        split = splits.usual_split(folder.name) if splits.is_split(folder.name) else "train"
        return [(file, split) for file in saved]
    if is_whole and (names := _read_json(folder / "dataset_dict.json").get("splits")):
        for name in names:
            if not _saved_files(folder / name):
                raise _core.Error(
                    f"{str(folder)!r} lists the split {name!r}, but that split is missing"
                )
        return [
            (f, splits.usual_split(name)) for name in names for f in _saved_files(folder / name)
        ]
    known = set(files)
    listed = [
        pair
        for pair in (_splits_in_card(folder, read_card(folder)) if is_whole else None) or []
        if pair[0] in known
    ]
    by_name = splits.splits_of_tables([_below(file, folder) for file in files])
    found = listed or list(zip(files, by_name, strict=True))
    if is_whole:
        _check_complete([file for file, _ in found])
        places = {(file.parent, split) for file, split in found}
        tops = {parent.relative_to(folder).parts[:1] for parent, _ in places}
        is_plain = any(not top or splits.split_in_name(top[0]) or "=" in top[0] for top in tops)
        if not listed and not is_plain and len(tops) > 1:
            _refuse_configs(folder, [parent for parent, _ in places])
    return found


def _below(file: Path, folder: Path) -> Path:
    """A folder such as "test" names its files' split, but a dataset called "my_test" does not."""
    counts = folder.name == "data" or splits.is_split(folder.name)
    return file.relative_to(folder.parent if counts else folder)
