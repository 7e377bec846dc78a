"""A wheel runs on a file system whose only system libraries are as old as those of RHEL 8."""

import shlex
import shutil

import pytest
from installing import ROOT, compile_and_train, conda_environment, conda_python, run, with_wheel

SYSROOT = ROOT / "build/wheel/tools/x86_64-conda-linux-gnu/sysroot"


@pytest.fixture(scope="module")
def old_libraries(tmp_path_factory):
    """A `/lib64` with glibc 2.28, the runtime of GCC 8.5 and zlib 1.2.11."""
    folder = tmp_path_factory.mktemp("old")
    packages = ["libgcc-ng=8.5", "libstdcxx-ng=8.5", "libzlib=1.2.11"]
    others = conda_environment(folder / "others", "--no-deps", *packages)
    shutil.copytree(SYSROOT / "lib64", folder / "lib64", symlinks=True)
    for name in ("libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"):
        shutil.copy(others / "lib" / name, folder / "lib64")
    return folder / "lib64"


def test_the_command_and_the_loader_run_on_glibc_2_28(tmp_path, photos, old_libraries):
    programs = with_wheel(tmp_path, "3.12")
    bwrap = conda_environment(tmp_path / "bubblewrap", "bubblewrap") / "bin/bwrap"
    sandbox = [bwrap, "--proc", "/proc", "--dev", "/dev", "--ro-bind", old_libraries, "/lib64"]
    for folder in (conda_python("3.12"), photos, tmp_path):
        sandbox += ["--bind", folder, folder]
    inside = tmp_path / "inside"
    inside.mkdir()
    for name in ("dlcache", "python"):
        command = shlex.join(map(str, [*sandbox, programs / name]))
        (inside / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (inside / name).chmod(0o755)

    version = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'), os.path.exists('/usr'))"
    assert run(inside / "python", "-c", version) == "glibc 2.28 False\n"
    assert compile_and_train(inside, photos, tmp_path) > 0.95
