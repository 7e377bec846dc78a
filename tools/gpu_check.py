"""Runs the GPU bundle's checks and benchmarks within eight minutes, and writes the results as JSON.

It needs Python 3.12, torch, torchvision and pytest. It installs nothing, and uses no network.
The checks with Lightning and timm are skipped if those are not installed.
It exits with status 1 if a check fails, a target is missed, or dlcache's CUDA code does not work.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

BUNDLE = Path(__file__).resolve().parent
PYTEST = [sys.executable, "-u", "-m", "pytest", "-v", "--tb=short"]
PYTEST += ["-p", "no:cacheprovider", "-o", "faulthandler_timeout=60"]
DESCRIBE = """
import json, os, sys, tempfile, torch, dlcache
gpu = None if sys.argv[1] == "cpu" else torch.cuda.get_device_name(sys.argv[1])
versions = {"dlcache": dlcache.__version__, "torch": torch.__version__}
path = tempfile.mkdtemp()
with dlcache.Writer(path, {"label": dlcache.fields.Label()}) as out:
    out.add({"label": 0})
config = dlcache.torch.DataLoader(dlcache.Dataset(path), device=sys.argv[1]).config()
upload = {key: config.get(key) for key in ("upload", "upload_reason")}
cores = len(os.sched_getaffinity(0))
json.dump({"gpu": gpu, "cores": cores, **versions, **upload}, open(sys.argv[2], "w"))
"""


def run(command: list[str], seconds: float) -> dict[str, Any]:
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command, cwd=BUNDLE, stdout=log, stderr=log, start_new_session=True
        )
        try:
            status = "passed" if process.wait(seconds) == 0 else "failed"
        except subprocess.TimeoutExpired:
            status = "timed out"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        output = log.read()
    result = {"status": status, "seconds": round(time.monotonic() - start, 1)}
    return (
        result if status == "passed" else result | {"output": output[:3000] + output[3000:][-9000:]}
    )


def run_for_json(command: list[str], file: Path, seconds: float) -> dict[str, Any]:
    result = run([*command, str(file)], seconds)
    return result | (json.loads(file.read_text()) if file.exists() else {})


def run_checks(file: str, variables: list[str], report: Path, seconds: float) -> dict[str, Any]:
    result = run(["env", *variables, *PYTEST, file, f"--junitxml={report}"], seconds)
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        outcome = next((child.tag for child in case), "passed")
        result.setdefault(outcome, []).append(case.get("name"))
    return result


def check_native(machine: dict[str, Any], report: Path, seconds: float) -> dict[str, Any]:
    """Fails if the loader falls back to torch, since the tests would not run dlcache's code."""
    if machine["upload"] == "torch":
        return {"status": "failed", "reason": machine["upload_reason"]}
    return run_checks("test_gpu.py", [], report, seconds)


def check_training(machine: dict[str, Any], report: Path, seconds: float) -> dict[str, Any]:
    """Tests both upload paths, or only torch's if the native one does not work."""
    variables = ["PYTEST_ADDOPTS=-k 'not native'"] if machine["upload"] == "torch" else []
    return run_checks("test_gpu_training.py", variables, report, seconds)


def run_benchmarks(device: str, file: Path, seconds: float) -> dict[str, Any]:
    result = run_for_json([sys.executable, "benchmark.py", device], file, seconds)
    measures = {name: value for name, value in result.items() if isinstance(value, dict)}
    missed = [name for name, measure in measures.items() if measure.get("met") is False]
    # The targets do not apply to a dry run on the CPU.
    if device == "cpu" or not missed:
        return result
    status = "missed targets" if result["status"] == "passed" else result["status"]
    return result | {"status": status, "missed": missed}


def run_sanitizer(device: str, seconds: float) -> dict[str, Any]:
    program = shutil.which("compute-sanitizer", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
    if device == "cpu" or program is None:
        return {"status": "not run", "reason": "it needs a GPU and compute-sanitizer"}
    options = ["--tool=memcheck", "--error-exitcode=9", "--report-api-errors=no"]
    # Without torch's cache each tensor is its own allocation, so that an overrun shows.
    command = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", program, *options, *PYTEST]
    result = run([*command, "test_gpu.py", "-k", "equal_the_cpus"], seconds)
    if "Device not supported" in result.get("output", ""):
        return {"status": "not run", "reason": "compute-sanitizer does not support this device"}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="the GPU to test, or cpu for a dry run")
    parser.add_argument(
        "--output", type=Path, default=Path("gpu-check.json"), help="the JSON file to write"
    )
    arguments = parser.parse_args()
    device, end = arguments.device, time.monotonic() + 470

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        zipfile.ZipFile(next(BUNDLE.glob("*.whl"))).extractall(work / "site")
        (work / "site/dlcache/bin/dlcache").chmod(0o755)  # zipfile does not keep a file's mode.
        search = filter(None, [str(work / "site"), os.environ.get("PYTHONPATH")])
        os.environ.update(
            PYTHONPATH=":".join(search),
            TMPDIR=folder,
            DLCACHE_TEST_DEVICE=device,
            PYTHONDONTWRITEBYTECODE="1",
        )
        os.environ.pop("DLCACHE_UPLOAD", None)
        results: dict[str, dict[str, Any]] = {}
        stages: dict[str, Callable[[], dict[str, Any]]] = {
            "machine": lambda: run_for_json(
                [sys.executable, "-c", DESCRIBE, device], work / "machine.json", 50
            ),
            "native": lambda: check_native(results["machine"], work / "native.xml", 130),
            "through_torch": lambda: run_checks(
                "test_gpu.py", ["DLCACHE_UPLOAD=torch"], work / "torch.xml", 90
            ),
            "training": lambda: check_training(results["machine"], work / "training.xml", 90),
            "benchmarks": lambda: run_benchmarks(
                device, work / "benchmarks.json", min(260, end - time.monotonic())
            ),
            "sanitizer": lambda: run_sanitizer(device, end - time.monotonic()),
        }
        for name, stage in stages.items():
            results[name] = stage()
            arguments.output.write_text(json.dumps({"device": device, **results}, indent=1) + "\n")
            shown = {key: value for key, value in results[name].items() if key != "passed"}
            print(shown.pop("output", ""), f"{name}: {json.dumps(shown)}", flush=True)
            if results["machine"]["status"] != "passed":
                break
    sys.exit(any(result["status"] not in ("passed", "not run") for result in results.values()))


if __name__ == "__main__":
    main()
