import importlib.util
import pathlib
import re
import shutil

from installing import HERE, ROOT, run

MANUAL = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/reference/cpp.md").read_text(), re.DOTALL)


def build(source, folder, *options):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder)
    return folder


def test_another_project_trains_with_the_whole_or_with_the_runtime_alone(tmp_path, photos, clone):
    alone = build(clone, clone / "build/library", "-DDLCACHE_COMPILER=OFF", "-DDLCACHE_CUDA=OFF")
    assert not re.search(r"opencv_core|nvcc", (alone / "CMakeCache.txt").read_text())
    run("cmake", "--install", alone, "--prefix", tmp_path / "runtime")
    whole = build(clone, alone, "-DDLCACHE_COMPILER=ON", "-UDLCACHE_CUDA")
    run("cmake", "--install", whole, "--prefix", tmp_path / "whole")
    shutil.rmtree(clone)

    run(tmp_path / "whole/bin/dlcache", "build", photos, tmp_path / "photos.dlcache")
    project = shutil.copytree(HERE / "consumer", tmp_path / "project")
    (project / "manual.cpp").write_text(MANUAL[0])
    for prefix in (tmp_path / "runtime", tmp_path / "whole"):
        built = build(project, project / prefix.name, f"-DCMAKE_PREFIX_PATH={prefix}")
        assert float(run(built / "train", tmp_path / "photos.dlcache")) > 0.95
        assert run(built / "manual", cwd=tmp_path).split() == ["64", "56"]
        assert "opencv" not in run("ldd", built / "train")


def test_the_manuals_libtorch_example_compiles(tmp_path):
    torch = pathlib.Path(importlib.util.find_spec("torch").origin).parent / "include"
    program = '#include <torch/nn/modules/linear.h>\n#include "dlcache/torch.hpp"\n'
    (tmp_path / "a.cpp").write_text(f"{program}void train(torch::nn::Linear model) {{{MANUAL[1]}}}")
    folders = [f"-I{path}" for path in (ROOT / "include", torch, torch / "torch/csrc/api/include")]
    assert run("c++", "-std=c++20", "-fsyntax-only", *folders, tmp_path / "a.cpp") == ""
