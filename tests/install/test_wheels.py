import re
import zipfile

import pytest
from installing import ROOT, UV, compile_and_train, run

WHEELS = sorted(ROOT.glob("build/dist/*.whl"))
# What the manylinux standard lets a wheel expect, less X11, OpenGL and GLib.
EVERYWHERE = {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "libstdc++", "libz"}


def install(folder, python, *packages):
    run(UV, "venv", "--python", python, folder / "venv", PYENV_VERSION=python)
    wheel = next(path for path in WHEELS if f"cp{python.replace('.', '')}" in path.name)
    run(UV, "pip", "install", "--python", folder / "venv", wheel, *packages)
    return folder / "venv/bin"


@pytest.mark.parametrize(
    ("python", "numpy"),
    [(python, "==1.26.*") for python in ("3.10", "3.11", "3.12")]
    + [(python, ">=2") for python in ("3.10", "3.11", "3.12", "3.13")],
)
def test_a_wheel_works_before_and_after_cv2_and_rasterio(tmp_path, photos, python, numpy):
    programs = install(tmp_path, python, f"numpy{numpy}", "opencv-python-headless", "rasterio")
    assert compile_and_train(programs, photos, tmp_path, "cv2", "rasterio") > 0.95
    assert compile_and_train(programs, photos, tmp_path, "dlcache", "rasterio", "cv2") > 0.95


def test_a_wheel_trains_with_torch(tmp_path, photos):
    programs = install(tmp_path, "3.12", "torch")
    assert compile_and_train(programs, photos, tmp_path, "torch") > 0.95


@pytest.mark.parametrize("wheel", WHEELS, ids=lambda path: path.name)
def test_a_wheel_is_small_and_has_all_that_it_needs(tmp_path, wheel):
    assert wheel.stat().st_size < 50e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    (module,) = tmp_path.glob("dlcache/_core.*.so")
    assert b"this machine has no NVIDIA driver" in module.read_bytes()
    for binary in (module, tmp_path / "dlcache/bin/dlcache"):
        needed = dict(re.findall(r"(\S+?)\.so\S* => (\S+)", run("ldd", binary)))
        outside = {name for name, path in needed.items() if not path.startswith(str(tmp_path))}
        assert "libc" in outside
        assert outside <= EVERYWHERE
    notices = " ".join(path.name for path in tmp_path.glob("*.dist-info/licenses/*"))
    for library in tmp_path.glob("dlcache.libs/*"):
        name = library.name.split("-")[0].lower()
        # ICU's libraries share one package.
        assert ("libicu" if name.startswith("libicu") else name) in notices
