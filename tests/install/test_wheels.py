"""The wheels work under each version of Python, beside other packages, and with the extras."""

import sys

import pytest
from installing import (
    EXTRAS,
    LOADED_WITH_EXTRAS,
    ROOT,
    UV,
    compile_and_train,
    run,
    run_script,
    wheel_for,
    with_wheel,
)

# What a wheel does with libraries whose versions differ from the system's.
LIBRARY_TESTS = [
    "codec",
    "decode",
    "command/test_locale.py",
    "command/test_odd_names.py",
    "command/test_preview.py",
    "sources/test_archives.py",
    "sources/test_voc.py",
    "sources/test_webdataset.py",
    "sources/test_yolo.py",
]


@pytest.mark.parametrize(
    ("python", "numpy"),
    [(python, "==1.26.*") for python in ("3.10", "3.11", "3.12")]
    + [(python, ">=2") for python in ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")],
)
def test_a_wheel_works_before_and_after_cv2_and_rasterio(tmp_path, photos, python, numpy):
    programs = with_wheel(tmp_path, python, f"numpy{numpy}", "opencv-python-headless", "rasterio")
    assert compile_and_train(programs, photos, tmp_path, "cv2", "rasterio") > 0.95
    assert compile_and_train(programs, photos, tmp_path, "dlcache", "rasterio", "cv2") > 0.95


def test_free_threaded_python_turns_the_gil_on_and_trains(tmp_path, photos):
    programs = with_wheel(tmp_path, "3.14t")
    assert compile_and_train(programs, photos, tmp_path) > 0.95
    report = "print(sys._is_gil_enabled())"
    lines = run(programs / "python", "-uc", f"import sys; {report}; import dlcache; {report}")
    assert (lines.split()[0], lines.split()[-1]) == ("False", "True")


def test_a_wheel_trains_when_imported_before_or_after_torch(tmp_path, photos):
    programs = with_wheel(tmp_path, "3.12", "torch")
    assert compile_and_train(programs, photos, tmp_path, "torch") > 0.95
    assert compile_and_train(programs, photos, tmp_path, "dlcache", "torch") > 0.95


@pytest.mark.parametrize("python", ["3.11", "3.14"])
def test_a_wheel_works_with_the_extras(tmp_path, photos, s3, python):
    programs = with_wheel(tmp_path, python, extras=EXTRAS)
    assert run_script(programs, "extras.py", tmp_path, photos, s3) == LOADED_WITH_EXTRAS


def test_a_wheel_passes_the_tests_of_image_formats_archives_and_names(tmp_path):
    wheel = wheel_for("{}.{}".format(*sys.version_info))
    run(UV, "pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path, wheel)
    options = {"cwd": ROOT, "PYTHONPATH": str(tmp_path)}
    used = run(sys.executable, "-c", "import dlcache; print(dlcache.__file__)", **options)
    assert used.startswith(str(tmp_path))
    tests = [f"tests/python/{name}" for name in LIBRARY_TESTS]
    assert " passed" in run(sys.executable, "-m", "pytest", "--quiet", *tests, **options)
