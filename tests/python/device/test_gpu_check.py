"""The verdict of tools/gpu_check.py, on a bundle whose programs only report made-up results."""

import json
import os
import sys
import zipfile

import pytest
from tools import gpu_check

WRITE = "import json, sys; json.dump({!r}, open(sys.argv[2], 'w'))"


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Returns a function that runs the script, and returns its exit code and its results."""

    def check(device="cuda", met=True, upload="native", failing_path=None):
        with zipfile.ZipFile(tmp_path / "dlcache.whl", "w") as wheel:
            wheel.writestr("dlcache/bin/dlcache", "")
        benchmarks = {"batch_size": 256, "upload": {"met": True}, "next": {"met": met}}
        benchmarks["workers"] = {"images_per_second": {"1": 5000}}
        (tmp_path / "benchmark.py").write_text(WRITE.format(benchmarks))
        tests = f"""if True:
            import os, sys
            assert os.access(os.environ["TMPDIR"] + "/site/dlcache/bin/dlcache", os.X_OK)
            path = os.environ.get("DLCACHE_UPLOAD", "native")
            exit(("training" if "test_gpu_training.py" in sys.argv else path) == {failing_path!r})
        """
        machine = {"upload": upload, "upload_reason": "an old driver"}
        monkeypatch.setattr(gpu_check, "BUNDLE", tmp_path)
        monkeypatch.setattr(gpu_check, "DESCRIBE", WRITE.format(machine))
        monkeypatch.setattr(gpu_check, "PYTEST", [sys.executable, "-c", tests])
        monkeypatch.setattr(gpu_check.shutil, "which", lambda *arguments, **options: None)
        output = tmp_path / "results.json"
        monkeypatch.setattr(sys, "argv", ["", "--device", device, "--output", str(output)])
        with pytest.raises(SystemExit) as ended:
            gpu_check.main()
        return ended.value.code, json.loads(output.read_text())

    environment = dict(os.environ)
    yield check
    os.environ.clear()
    os.environ.update(environment)


def test_it_passes_when_both_paths_pass_and_all_targets_are_met(check):
    code, results = check()
    assert not code
    assert results["native"]["status"] == results["through_torch"]["status"] == "passed"


def test_a_missed_target_fails_and_is_named(check):
    code, results = check(met=False)
    assert code
    assert results["benchmarks"]["missed"] == ["next"]


def test_a_rehearsal_has_no_targets(check):
    assert not check("cpu", met=False, upload=None)[0]


@pytest.mark.parametrize(
    ("path", "stage"), [("native", "native"), ("torch", "through_torch"), ("training", "training")]
)
def test_a_failure_in_any_stage_of_checks_fails(check, path, stage):
    code, results = check(failing_path=path)
    assert code
    stages = ("native", "through_torch", "training")
    assert [name for name in stages if results[name]["status"] != "passed"] == [stage]


def test_falling_back_to_torch_does_not_pass_for_a_check_of_the_native_code(check):
    code, results = check(upload="torch")
    assert code
    assert results["native"] == {"status": "failed", "reason": "an old driver"}
    assert results["through_torch"]["status"] == "passed"
