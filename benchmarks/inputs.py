"""Finds the workloads' inputs anywhere below the data folder, which is only ever read."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

JPEG = (".jpg", ".jpeg")
IMAGE = (*JPEG, ".png")
TIFF = (".tif", ".tiff")


def files_below(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
    )


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in files_below(folder, suffixes) if path.parent == folder]


def mode_and_size(file: Path) -> tuple[str, tuple[int, int]]:
    """Pillow's mode, which is empty for a file that it does not read."""
    try:
        with Image.open(file) as image:
            return image.mode, image.size
    except (OSError, Image.DecompressionBombError):
        return "", (0, 0)


def read_settings(path: Path) -> dict[str, Any]:
    """Empty for a file that is not a YAML map."""
    try:
        settings = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError):
        return {}
    return settings if isinstance(settings, dict) else {}


def settings_below(data: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    return ((path, read_settings(path)) for path in files_below(data, (".yaml", ".yml")))


@dataclasses.dataclass(frozen=True)
class YoloSet:
    classes: int
    # The training images, each with its label file, which may not exist.
    labels: dict[Path, Path]

    @classmethod
    def read(cls, file: Path) -> "YoloSet":
        settings = read_settings(file)
        train = str(settings["train"])
        folders = [
            file.parent / str(settings.get("path") or "") / train,
            file.parent / train,
            file.parent / train.removeprefix("../"),  # As Roboflow writes it.
        ]
        labels = {}
        for image in files_below(next(filter(Path.is_dir, folders), folders[0]), IMAGE):
            before, _, after = str(image.with_suffix(".txt")).rpartition("/images/")
            labels[image] = Path(before, "labels", after)
        return cls(len(settings["names"]), labels)

    def has_only_boxes(self) -> bool:
        texts = (file.read_bytes() for file in self.labels.values() if file.exists())
        return {len(row.split()) for text in texts for row in text.splitlines()} - {0} == {5}


def find_boxes(data: Path) -> Path | None:
    """The YAML file of the YOLO set of boxes that has the most training images."""
    sets = {
        file: YoloSet.read(file)
        for file, settings in settings_below(data)
        if isinstance(settings.get("train"), str) and isinstance(settings.get("names"), list | dict)
    }
    sizes = {file: len(found.labels) for file, found in sets.items() if found.has_only_boxes()}
    return max(sizes, key=sizes.__getitem__, default=None)


def find_photos(data: Path) -> Path | None:
    """A folder with JPEGs. That of the set of boxes comes first, to keep odd test files out."""
    boxes = find_boxes(data)
    folders = [boxes.parent, data] if boxes else [data]
    return next((folder for folder in folders if files_below(folder, JPEG)), None)


def find_poses(data: Path) -> Path | None:
    """The YAML file of the DeepLabCut project that has the largest frames."""
    areas = {}
    for file, settings in settings_below(data):
        if "bodyparts" in settings and (frames := files_below(file.parent / "labeled-data", IMAGE)):
            with Image.open(frames[0]) as frame:
                areas[file] = frame.width * frame.height
    return max(areas, key=areas.__getitem__, default=None)


def mask_beside(scene: Path) -> Path | None:
    wanted = ("L", mode_and_size(scene)[1])
    return next((f for f in files_in(scene.parent, TIFF) if mode_and_size(f) == wanted), None)


def find_scene(data: Path) -> Path | None:
    """A TIFF of one 16-bit band, larger than any tile, that has a mask."""
    for file in files_below(data, TIFF):
        mode, size = mode_and_size(file)
        if mode == "I;16" and min(size) >= 512 and mask_beside(file):
            return file
    return None


def find_frames(data: Path) -> Path | None:
    """A folder of at least eight JPEGs of one size at 480p, numbered from 0 or 1 without a gap."""
    for folder in sorted({file.parent for file in files_below(data, JPEG)}):
        files = files_in(folder, JPEG)
        numbers = sorted(int(file.stem) if file.stem.isdecimal() else -1 for file in files)
        if len(files) < 8 or numbers not in [list(range(n, n + len(files))) for n in (0, 1)]:
            continue
        (_, (width, height)), *others = set(map(mode_and_size, files))
        if not others and height == 480 and width >= 512:
            return folder
    return None
