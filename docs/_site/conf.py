"""Sphinx's settings for the manual, which `make docs` builds.

The source folder is the repository's root, so a relative link works the same on the site and in a
repository browser.
"""

import sys
from pathlib import Path

import dlcache

sys.path.insert(0, str(Path(__file__).parent))

project = "dlcache"
version = release = dlcache.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "command_help",
    "navigation",
]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "formats/*.md"]
# Sphinx would otherwise walk through these large folders.
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
# Quotes and dashes stay as they were typed, so that `--option` can be copied from any sentence.
smartquotes = False

default_role = "code"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_preserve_defaults = True
napoleon_numpy_docstring = False
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "dlcache"
html_show_copyright = False
html_copy_source = False
