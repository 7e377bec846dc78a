"""Python, NumPy and torch values in the forms that the native library takes."""

import json
import math
import numbers
import os
import re
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]
# A test checks this against the native table.
Codec = Literal["raw", "packed", "zstd", "jpeg"]


def _as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(
        f"a value of type {type(value).__name__} cannot be stored as JSON. Use a number, string, "
        "list or dict"
    )


def to_json(value: Any, what: str) -> str:
    try:
        return json.dumps(value, allow_nan=False, default=_as_list)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{what}: {error}") from None


def dtype_name(dtype: Any) -> str:
    """The name of a NumPy or torch dtype, or of anything that NumPy takes for one."""
    if dtype is None or isinstance(dtype, dict):
        raise TypeError(f"dtype must be a single dtype, such as float32, not {dtype!r}")
    name = str(dtype)
    if name.startswith("torch.") or name == "bfloat16":
        return name.removeprefix("torch.")
    return str(np.dtype(dtype).name)


def as_bytes(size: Any, what: str) -> int:
    """From a number, or from text with a unit. "1GB" is 10^9, and "1GiB" and "1G" are 2^30."""
    if isinstance(size, bool) or not isinstance(size, str | numbers.Real):
        raise TypeError(
            f'{what} must be a number of bytes or a string such as "200GB", not {size!r:.80}'
        )
    count = math.nan if isinstance(size, str) else float(size)
    if found := re.fullmatch(
        r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(ib|b|)|b?)\s*", str(size).lower()
    ):
        power = "_kmgt".index(found[2] or "_")
        count = float(found[1]) * (1000 if found[3] == "b" else 1024) ** power
    if not (count == 0 or 1 < count < math.inf):
        raise ValueError(
            f'{what} must be a number of bytes or a string such as "200GB", not {size!r:.80}'
        )
    return int(count)


def encode_path(path: PathLike) -> bytes:
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise ValueError(f"{path!r} is not a valid path: it is empty or contains a null byte")
    return encoded


def encode_text(text: str) -> bytes:
    """UTF-8. Bytes of a file's name that were not UTF-8 go back to what they were."""
    return text.encode(errors="surrogateescape")


def decode_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def find_steps(steps: Any, name: str) -> list[dict[str, Any]]:
    """The described transforms of this name, in order, those inside others too."""
    found: list[dict[str, Any]] = []
    for step in steps if isinstance(steps, list) else ():
        if isinstance(step, dict):
            found += (
                [step] if step.get("name") == name else find_steps(step.get("transforms"), name)
            )
    return found


def box_format(steps: Any) -> tuple[str, bool]:
    """The format in which the described transforms give boxes, and whether they are normalised."""
    found = find_steps(steps, "ConvertBoundingBoxFormat")
    return (found[-1]["format"], found[-1]["normalize"]) if found else ("xyxy", False)


def ends_in_bfloat16(config: Mapping[str, Any]) -> bool:
    casts = find_steps(config.get("transforms"), "ToDtype")
    # Each view may have a last cast of its own.
    last = casts if find_steps(config.get("transforms"), "MultiView") else casts[-1:]
    return any(cast.get("dtype") == "bfloat16" for cast in last)


def as_strings(values: Any, what: str) -> list[str]:
    """A list of the strings in an iterable. One string on its own is a mistake."""
    strings = None if isinstance(values, str | bytes) else list(values)
    if strings is None or not all(isinstance(value, str) for value in strings):
        raise TypeError(f"{what} must be a sequence of strings, not {values!r:.80}")
    return [str(value) for value in strings]


def class_names(classes: Any) -> list[str]:
    if isinstance(classes, Mapping | set | frozenset):
        raise TypeError("classes must be a list of names, in the order of their labels")
    return as_strings(() if classes is None else classes, "classes")
