"""The check of the C++ layout that `make lint` runs."""

import shutil

import pytest
from programs import ROOT
from tools import check_layers


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("lib/loader/a.cpp", '#include "kernels/warp.hpp"\n#include "dlcache/array.hpp"', None),
        ("lib/kernels/a.cpp", '#include "store/cache.hpp"', "may not include store/cache.hpp"),
        ("lib/store/a.cpp", '#include "../loader/engine.hpp"', "may not include"),
        ("python/a.cpp", '#include "decode/decode.hpp"', "may not include"),
        ("include/dlcache/a.hpp", '#include "base/file.hpp"', "may not include"),
        ("lib/render/a.cpp", "#include <opencv2/core.hpp>", "may include opencv2/core.hpp"),
        ("lib/transforms/a.cpp", '#include "kernels/warp.hpp"', "touches no pixels"),
        ("lib/misc/a.cpp", "", "not in the layout"),
        ("lib/store/a.hpp", "namespace dlcache {\nclass Point {", "dlcache::Point is defined in"),
    ],
)
def test_each_breach_is_named(tmp_path, file, text, complaint):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    for name, content in ((file, text), ("lib/base/b.hpp", "namespace dlcache {\nstruct Point {")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    found = list(check_layers.problems(tmp_path))
    assert [complaint in line for line in found] == ([True] if complaint else [])
