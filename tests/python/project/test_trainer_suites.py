"""The suites of `make test-integrations` can be imported, which needs none of their trainers."""

import subprocess
import sys

import pytest
from programs import ROOT

# `make test` runs Ultralytics' suite itself.
SUITES = sorted({path.stem for path in ROOT.glob("requirements/trainers/*.txt")} - {"ultralytics"})


@pytest.mark.parametrize("trainer", SUITES)
def test_every_file_of_a_trainers_suite_is_collected(trainer):
    folder = ROOT / "tests/integrations" / trainer
    options = ["--collect-only", "--quiet", "-p", "absent_trainers", "-p", "no:cacheprovider"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, folder], cwd=ROOT, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    for file in folder.glob("test_*.py"):
        assert f"{file.name}::" in run.stdout
