import pathlib
import shutil

from installing import (
    EXTRAS,
    LOADED_WITH_EXTRAS,
    UV,
    attempt,
    compile_and_train,
    conda_environment,
    run,
    run_script,
    with_pip,
    with_wheel,
)


def test_pip_installs_from_git_with_the_extras_and_it_matches_a_wheel(tmp_path, photos, clone, s3):
    programs = with_pip(tmp_path)
    # The pip that comes with Python 3.11 rejects such a URL if it has no host.
    url = f"git+file://localhost{clone}"
    run(programs / "pip", "install", "--no-compile", f"dlcache[{EXTRAS}] @ {url}")
    shutil.rmtree(clone)
    assert compile_and_train(programs, photos, tmp_path) > 0.95
    assert run_script(programs, "extras.py", tmp_path, photos, s3) == LOADED_WITH_EXTRAS
    wheel = with_wheel(tmp_path / "wheel", "3.12")
    expected = run_script(programs, "digests.py", tmp_path, photos)
    assert run_script(wheel, "digests.py", tmp_path / "wheel", photos) == expected


def test_pip_installs_the_source_distribution(tmp_path, photos, clone):
    run(UV, "build", "--sdist", "--out-dir", tmp_path, clone)
    shutil.rmtree(clone)
    programs = with_pip(tmp_path)
    run(programs / "pip", "install", *tmp_path.glob("dlcache-*.tar.gz"))
    assert compile_and_train(programs, photos, tmp_path) > 0.95


def test_missing_libraries_are_named_by_their_packages_in_one_message(tmp_path, clone):
    shown = tmp_path / "pkgconfig"
    shown.mkdir()
    for folder in run("pkg-config", "--variable", "pc_path", "pkg-config").strip().split(":"):
        for file in pathlib.Path(folder).glob("*.pc"):
            if file.stem not in ("libexif", "libhwy"):
                shutil.copy(file, shown)
    done = attempt(
        with_pip(tmp_path) / "pip",
        "install",
        clone,
        PKG_CONFIG_LIBDIR=str(shown),
        CMAKE_ARGS="-DPKG_CONFIG_USE_CMAKE_PREFIX_PATH=OFF",
    )
    assert done.returncode != 0
    assert done.stdout.count("CMake Error") == 1
    assert "sudo apt-get install libhwy-dev libexif-dev\n" in done.stdout
    assert "conda install -c conda-forge libhwy libexif\n" in done.stdout


def test_pip_installs_a_checkout_in_the_conda_environment(tmp_path, photos, clone):
    prefix = conda_environment(tmp_path / "conda", "--file", clone / "environment.yml")
    run("micromamba", "run", "--prefix", prefix, "pip", "install", clone)
    shutil.rmtree(clone)
    (command,) = prefix.glob("lib/python3.12/site-packages/dlcache/bin/dlcache")
    assert str(prefix / "lib/libopencv_core") in run("ldd", command)
    run(UV, "pip", "install", "--python", prefix, "torch", "opencv-python-headless")
    assert compile_and_train(prefix / "bin", photos, tmp_path, "torch", "cv2") > 0.95
    shutil.rmtree(prefix)
