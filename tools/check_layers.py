"""Checks the C++ sources against the layout in docs/architecture.md. `make lint` runs this.

It also looks for two types of one name in the shared namespace, which would link without a word.
"""

import collections
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Headers of other libraries, and the only folders that may include them.
CONFINED = {
    "opencv2/": ("lib/decode", "lib/sources", "lib/compiler", "tools"),
    "archive": ("lib/sources/archives",),
    "lmdb.h": ("lib/compiler",),
    "cuda": ("lib/device/cuda",),
    "nanobind/": ("python",),
}
# These only plan. They may include the store, but not the kernels that lie below it.
PLANNERS = ("lib/plan", "lib/transforms")
SUFFIXES = (".cpp", ".hpp", ".cu")
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
TYPE = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: :.*)? \{", re.MULTILINE)


def read_layers(page: Path) -> dict[str, set[str]]:
    """For each folder of lib, all that it may include. The table names lower folders first."""
    layers: dict[str, set[str]] = {}
    for name, beside in re.findall(
        r"^\| `lib/(\w+)` \|.*\|(.*)\|$", page.read_text(), re.MULTILINE
    ):
        layers[name] = {name}.union(*(layers[lower] for lower in re.findall(r"`(\w+)`", beside)))
    return layers


def wrong_includes(file: Path, text: str, layers: dict[str, set[str]]) -> Iterator[str]:
    allowed = set(layers)
    if file.parts[0] == "lib":
        if file.parts[1] not in layers:
            yield f"{file}: its folder is not in the layout"
        allowed = layers.get(file.parts[1], allowed)
    elif file.parts[0] == "include":
        allowed = set()
    elif file.parts[0] == "python":
        allowed = layers["loader"]
    for header in INCLUDE.findall(text):
        if header.startswith("..") or header.split("/")[0] in layers.keys() - allowed:
            yield f"{file}: may not include {header}"
        if header.startswith("kernels/") and any(map(file.is_relative_to, PLANNERS)):
            yield f"{file}: it touches no pixels, so it may not include {header}"
        for start, folders in CONFINED.items():
            if header.startswith(start) and not any(map(file.is_relative_to, folders)):
                yield f"{file}: only {', '.join(folders)} may include {header}"


def problems(root: Path) -> Iterator[str]:
    layers = read_layers(root / "docs/architecture.md")
    homes = collections.defaultdict(list)
    for folder in ("include", "lib", "python", "tools"):
        for path in sorted(p for p in (root / folder).rglob("*") if p.suffix in SUFFIXES):
            file, text = path.relative_to(root), path.read_text()
            yield from wrong_includes(file, text, layers)
            if re.findall(r"^namespace (\S+) \{", text, re.MULTILINE) == ["dlcache"]:
                for name in TYPE.findall(UNNAMED_NAMESPACE.sub("", text)):
                    homes[name].append(str(file))
    for name, files in homes.items():
        if len(files) > 1:
            yield f"dlcache::{name} is defined in {' and '.join(files)}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(__file__).resolve().parent.parent)) or None)
