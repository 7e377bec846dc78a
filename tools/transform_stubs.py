"""Prints the type stub of `dlcache.transforms`, whose classes are made when it is imported.

`make stubs` writes it to python/dlcache/transforms/__init__.pyi, and a test checks that copy.
"""

import dataclasses
import json
import textwrap
from collections.abc import Iterator
from typing import Any

from dlcache.transforms._base import CLASSES

HEADER = """\
# Written by `make stubs` from lib/transforms. Do not edit it.
import enum
from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any

from dlcache.transforms._base import Transform as Transform
from dlcache.transforms._fill import Fill
"""


def lines_of(made: Any) -> Iterator[str]:
    ending = "\n" if "\n" in made.__doc__ else ""
    yield textwrap.indent(f'"""{made.__doc__}{ending}"""\n', "    ")
    keyword_only = False
    for member in made.__dataclass_fields__.values():
        if member.kw_only and not keyword_only:
            keyword_only = True
            yield "    _: KW_ONLY"
        annotation = member.type if isinstance(member.type, str) else "InitVar[bool]"
        if member.default is dataclasses.MISSING:
            yield f"    {member.name}: {annotation}"
        else:
            show = json.dumps if isinstance(member.default, str) else repr
            yield f"    {member.name}: {annotation} = {show(member.default)}"


def stub() -> str:
    parts = [HEADER]
    for name, made in CLASSES.items():
        body = "\n".join(lines_of(made))
        parts.append(f"@dataclass(frozen=True)\nclass {name}(Transform):\n{body}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(stub(), end="")
