"""Where each field's value lies in a sample, and what the usual names of values mean."""

import dataclasses
import re
from collections.abc import Collection, Mapping
from typing import Any

from dlcache._sources import link
from dlcache.fields import Field

# The keys and positions that lead to a value. A key after a list of dicts is looked up in each.
Place = tuple[str | int, ...]

BOX_NAMES = ("boxes", "bboxes", "bbox", "box")
CATEGORY_NAMES = ("categories", "category", "category_id", "labels", "label", "classes", "cls")
LABEL_NAMES = ("label", "labels", "target", "class", "cls", "class_id", "category", "y")
_MASK_WORDS = {"mask", "masks", "segmentation", "seg", "annotation", "label", "labels", "gt"}
_DEPTH_WORDS = {"depth", "depths", "depthmap", "depthmaps", "disp", "disparity", "disparities"}
_COORDINATE_WORDS = {
    *BOX_NAMES, "keypoints", "keypoint", "kpts", "landmarks", "points", "joints", "polygon",
    "polygons", "segmentation", "mask", "masks", "bndbox", "xmin", "ymin", "xmax", "ymax",
}  # fmt: skip
_RESERVED_NAMES = ("index", "matrix", "instance", "instance_offsets")
_BOX_FORMATS = ("xyxy", "cxcywh", "xywh")


def value_at(sample: Any, place: Place) -> Any:
    value = sample
    for step in place:
        if value is None:
            break
        if isinstance(step, str) and isinstance(value, list):
            value = [member[step] for member in value]
        else:
            value = value[step]
    return value


@dataclasses.dataclass(frozen=True)
class Column:
    """One field, and how a sample's value becomes it. Its flags are those of a RecordField."""

    name: str
    place: Place
    field: Field
    is_open: bool = False
    is_light: bool = False
    may_be_coordinates: bool = False
    box_format: str | None = None
    # Whether the arrays of an image or a dense field have their channels first.
    is_planar: bool = False
    # Whether a sample may lack its key, which then counts as None.
    is_optional: bool = False
    # Whether a text field holds the value as JSON.
    is_json: bool = False
    # For a label, this maps each class name that a sample may use to its number.
    numbers: Mapping[Any, int] = dataclasses.field(default_factory=dict)
    # Relative paths start here, or else at the working folder.
    folder: str = ""

    def find(self, sample: Any) -> Any:
        return value_at(sample, self.place)

    def describe(self) -> dict[str, Any]:
        flags = ("is_open", "is_light", "may_be_coordinates", "box_format")
        field = {"name": self.name, **dataclasses.asdict(self.field)}
        return {"field": field} | {flag: getattr(self, flag) for flag in flags}


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))


def names_a_mask(name: str) -> bool:
    return bool(_words(name) & _MASK_WORDS)


def names_depth(name: str) -> bool:
    """The name "gt_depth" means a depth map, but "depth_mask" means a mask."""
    return bool(_words(name) & _DEPTH_WORDS) and not _words(name) & (_MASK_WORDS - {"gt"})


def names_coordinates(name: str) -> bool:
    return bool(_words(name) & _COORDINATE_WORDS)


def natural_order(text: str) -> list[Any]:
    """Sorts "clip2" before "clip10"."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", text))]


def unused_name(name: str, taken: Collection[str]) -> str:
    """Batches reserve a few names for arrays of their own."""
    while not name or name in taken or name in _RESERVED_NAMES:
        name += "_"
    return name


def ask_for_box_format(name: str) -> link.RefusalError:
    meanings = ("two corners", "a centre, width and height", "a corner, width and height")
    return link.RefusalError(
        f"{name!r} holds boxes, but their format is unknown. Choose the format that matches each "
        "box's four numbers, and prefix it with relative- if they are fractions of the image's "
        "size",
        [
            (f"If they are {meaning}", {"box_format": box_format})
            for meaning, box_format in zip(meanings, _BOX_FORMATS, strict=True)
        ],
    )
