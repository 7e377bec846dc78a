"""Measures dlcache beside its peers. `make bench DATA=folder` runs this."""

import argparse
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from benchmarks import chart, report, runner
from benchmarks.workload import Context, Workload
from benchmarks.workloads import (
    annotations,
    classify,
    clips,
    containers,
    deeplabcut,
    detect,
    from_torch,
    jpeg,
    modes,
    pose,
    python_steps,
    rastervision,
    recipes,
    rows,
    scale,
    scene,
    shards,
    steady,
    ultralytics,
    windows,
    writing,
)
from benchmarks.workloads.modes import first_epoch

WORKLOADS: dict[str, Workload] = {
    "classify": classify.WORKLOAD,
    "detect": detect.WORKLOAD,
    "jpeg": jpeg.WORKLOAD,
    "pose": pose.WORKLOAD,
    **recipes.WORKLOADS,
    "from_torch": from_torch.WORKLOAD,
    "python_step": python_steps.ONE_STEP,
    "all_python": python_steps.ALL_PYTHON,
    "windows": windows.WORKLOAD,
    "clips": clips.WORKLOAD,
    "rows": rows.WORKLOAD,
    "cold": modes.COLD,
    "partial": modes.PARTIAL,
    "shared": modes.SHARED,
    "first_epoch": first_epoch.WORKLOAD,
    "shards": shards.WORKLOAD,
    "scale": scale.WORKLOAD,
    "containers": containers.WORKLOAD,
    "container_scale": containers.SCALE,
    "annotations": annotations.WORKLOAD,
    "scene": scene.WORKLOAD,
    "writing": writing.WORKLOAD,
    "steady": steady.WORKLOAD,
    "rastervision": rastervision.WORKLOAD,
    "ultralytics": ultralytics.WORKLOAD,
    "deeplabcut": deeplabcut.WORKLOAD,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the inputs anywhere below it")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="default: all")
    parser.add_argument("--only", default="", help="a regular expression for contenders' names")
    parser.add_argument("--threads", type=int, default=2, help="cores for each contender")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=4, help="for each timed run")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="needs 45 GB")
    parser.add_argument("--peers", type=Path, default=Path("build/peers"), help="their environment")
    parser.add_argument("--trainers", type=Path, default=Path("build/trainers"), help="theirs")
    parser.add_argument("--programs", type=Path, default=Path("build/native/benchmarks"))
    arguments = parser.parse_args()
    if not 1 <= arguments.threads <= len(os.sched_getaffinity(0)) or arguments.rounds < 1:
        parser.error("--threads must be from 1 to the usable cores, and --rounds at least 1")
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    return arguments


def save(results: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results, indent=1) + "\n")


def main() -> None:
    arguments = parse_arguments()
    # Every contender inherits these cores, and has no others.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    results: dict[str, Any] = {
        "processor": model[1] if model else None,
        "kernel": os.uname().release,
        "threads": arguments.threads,
        "rounds": arguments.rounds,
        "seconds": arguments.seconds,
        "workloads": {},
    }
    output = arguments.work / "results.json"
    for name in arguments.workload or WORKLOADS:
        workload = WORKLOADS[name]
        data = workload.find(arguments.data.resolve())
        if data is None:
            reason = f"it needs {workload.needs} below {arguments.data}"
            results["workloads"][name] = {"not_run": reason}
            print(f"\n## {name}\n\nNot run: {reason}")
            continue
        folder = workload.folder or name
        work = arguments.work.resolve() / f"{folder}-{hashlib.sha256(bytes(data)).hexdigest()[:8]}"
        work.mkdir(parents=True, exist_ok=True)
        context = Context(data, work, arguments.programs, arguments.threads, arguments.seconds)
        workload.prepare(context)
        chosen = [c for c in workload.contenders if re.search(arguments.only, c.name)]
        environments = runner.Environments(arguments.peers, arguments.trainers)
        measured = runner.run_all(chosen, context, environments, arguments.rounds)
        verdicts = [report.judge(t, measured) for t in workload.targets if t.contender in measured]
        results["workloads"][name] = {
            "input": str(data),
            "contenders": measured,
            "targets": verdicts,
        }
        print(f"\n## {name}\n\n{workload.description}\nInput: {data}\n")
        print(report.contender_table(measured), report.target_table(verdicts), sep="\n\n")
        save(results, output)  # A full run takes hours, so an interrupted one keeps what it has.
    save(results, output)
    chart.draw(results, arguments.work / "speed.png")
    print(f"\nEvery run is in {output}, and the chart beside it")


if __name__ == "__main__":
    main()
