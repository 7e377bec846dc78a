"""The directive `command-help`, which lays out what `dlcache SUBCOMMAND --help` prints."""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

# An option's names are indented by two spaces, and its description by six.
OPTION = re.compile(r"^  (\S.*)\n((?:      .*\n)+)", re.MULTILINE)


def paragraph(text: str) -> nodes.paragraph:
    """Shows the text between backticks as code."""
    parts = enumerate(" ".join(text.split()).split("`"))
    inline = [nodes.literal(text=part) if i % 2 else nodes.Text(part) for i, part in parts]
    return nodes.paragraph("", "", *inline)


def options(text: str) -> nodes.definition_list:
    items = nodes.definition_list()
    for names, description in OPTION.findall(text):
        term = nodes.term("", "", nodes.literal(text=names))
        items += nodes.definition_list_item("", term, nodes.definition("", paragraph(description)))
    return items


def lay_out(block: str) -> Iterator[nodes.Node]:
    """`block` is a paragraph of the help, or a heading and the indented lines below it."""
    heading, _, body = f"{block}\n".partition("\n")
    if heading.startswith("Usage:"):
        yield nodes.literal_block(text=block, language="text")
    elif heading.endswith(":") and body.startswith("  "):
        yield nodes.rubric(text=heading[:-1])
        if heading == "Examples:" or OPTION.sub("", body):
            yield nodes.literal_block(text=textwrap.dedent(body), language="text")
        else:
            yield options(body)
    else:
        yield paragraph(block)


class CommandHelp(SphinxDirective):
    optional_arguments = 1

    def run(self) -> list[nodes.Node]:
        command = [sys.executable, "-m", "dlcache", *self.arguments, "--help"]
        blocks = subprocess.check_output(command, text=True).strip().split("\n\n")
        return [node for block in blocks for node in lay_out(block)]


def setup(app: Sphinx) -> None:
    app.add_directive("command-help", CommandHelp)
