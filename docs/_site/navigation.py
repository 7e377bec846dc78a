"""Makes the site's sidebar from the lists of pages that the READMEs already have.

The root README has a heading for each part of the manual. A folder with a README of its own is a
submenu. Sphinx warns of a page that none of them links to, which fails the build.
"""

import re
from pathlib import PurePosixPath

from sphinx.application import Sphinx

LINKED_PAGE = re.compile(r"\]\(([\w/.-]+)\.md[)#]")


def toctree(pages: list[str], caption: str = "") -> str:
    options = [":hidden:", *([f":caption: {caption}"] if caption else [])]
    return "\n".join(["", "```{toctree}", *options, *dict.fromkeys(pages), "```", ""])


def add_toctrees(app: Sphinx, name: str, source: list[str]) -> None:
    def is_in_submenu(page: str) -> bool:
        readme = str(PurePosixPath(page).with_name("README"))
        return readme not in (page, "README") and readme in app.env.found_docs

    if name == "README":
        parts = source[0].split("\n## Manual\n")[1].split("\n## ")[0].split("\n### ")[1:]
        for part in parts:
            pages = [page for page in LINKED_PAGE.findall(part) if not is_in_submenu(page)]
            source[0] += toctree(pages, caption=part.splitlines()[0])
    elif name.endswith("/README"):
        source[0] += toctree([page for page in LINKED_PAGE.findall(source[0]) if "/" not in page])


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_toctrees)
