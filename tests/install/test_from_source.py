import pathlib
import shutil

from installing import UV, attempt, compile_and_train, run, with_pip


def test_pip_installs_from_git(tmp_path, photos, clone):
    programs = with_pip(tmp_path)
    run(programs / "pip", "install", f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    assert compile_and_train(programs, photos, tmp_path) > 0.95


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


def test_the_conda_environment_builds_and_passes_the_tests(tmp_path, photos, clone):
    conda = shutil.which("micromamba")
    assert conda, "this needs micromamba on the PATH"
    prefix = tmp_path / "conda"
    run(conda, "create", "--yes", "--prefix", prefix, "--file", clone / "environment.yml")
    run(conda, "run", "--prefix", prefix, "make", "test", "APT=no", cwd=clone)
    (command,) = clone.glob(".venv/lib/*/site-packages/dlcache/bin/dlcache")
    assert str(prefix / "lib/libopencv_core") in run("ldd", command)
    assert compile_and_train(clone / ".venv/bin", photos, tmp_path, "torch", "cv2") > 0.95
    shutil.rmtree(clone)
    shutil.rmtree(prefix)
