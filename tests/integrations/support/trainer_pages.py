"""Checks the examples on a trainer's page, short of the training that they start."""

import ast
import inspect
import pathlib
import re
import sys
from unittest import mock

ROOT = pathlib.Path(__file__).parents[3]


def code_of(trainer):
    """Returns the examples as one program, in which each diff has been applied."""
    page = (ROOT / f"docs/trainers/{trainer}.md").read_text()
    blocks = re.findall(r"```(?:python|diff)\n(.*?)```", page, re.DOTALL)
    return re.sub(r"(?m)^-.*|^\+", "", "".join(blocks))


def check_examples(trainer):
    """Runs their imports, and binds each call to its function. Returns what they import."""
    nodes = list(ast.walk(ast.parse(code_of(trainer))))
    names = {}
    examples = [str(ROOT / "examples"), str(ROOT / "examples/pips")]
    with mock.patch.object(sys, "path", [*examples, *sys.path]):
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                exec(ast.unparse(node), {}, names)
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        function = ast.unparse(call.func)
        if re.fullmatch(r"[\w.]+", function) and function.split(".")[0] in names:
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            inspect.signature(eval(function, {}, names)).bind(*call.args, **keywords)
    return set(names)
