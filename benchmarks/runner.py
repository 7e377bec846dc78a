"""Runs a workload's contenders, interleaved, each time in a new process."""

import contextlib
import dataclasses
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.workload import Contender, Context, Measures


class ContenderError(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Environments:
    peers: Path
    # Holds one for each trainer.
    trainers: Path

    def python(self, contender: Contender) -> Path:
        if contender.environment:
            return self.trainers / contender.environment / "bin/python"
        return self.peers / "bin/python" if contender.peer else Path(sys.executable)


def run_once(
    contender: Contender, settings: dict[str, Any], context: Context, environments: Environments
) -> Measures:
    request = {
        "module": contender.run.__module__,
        "function": contender.run.__name__,
        "settings": settings,
        "context": dataclasses.asdict(context),
    }
    python = environments.python(contender)
    if not python.exists():
        raise ContenderError(f"{python} does not exist")
    with tempfile.NamedTemporaryFile("r") as result, tempfile.TemporaryFile("w+") as log:
        command = [str(python), "-m", "benchmarks.contend", json.dumps(request, default=str)]
        process = subprocess.Popen(
            [*command, result.name], stdout=log, stderr=log, start_new_session=True
        )
        try:
            process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Its workers must not slow the next one.
        if process.returncode != 0:
            log.seek(0)
            raise ContenderError(log.read().strip() or f"status {process.returncode}")
        return dict(json.loads(result.read()))


def choose_settings(
    contender: Contender, context: Context, environments: Environments
) -> dict[str, Any]:
    """Also lets a peer write its own files, and leaves them in the page cache."""
    if len(contender.settings) == 1 and not contender.peer:
        return contender.settings[0]
    return max(
        contender.settings, key=lambda s: run_once(contender, s, context, environments)["rate"]
    )


def run_all(
    contenders: Sequence[Contender], context: Context, environments: Environments, rounds: int
) -> dict[str, dict[str, Any]]:
    """For each contender: its settings, every run and the medians; or why it did not run."""
    results: dict[str, dict[str, Any]] = {}
    for contender in contenders:
        print(f"tuning {contender.name}", file=sys.stderr)
        try:
            settings = choose_settings(contender, context, environments)
            results[contender.name] = {"settings": settings, "runs": []}
        except ContenderError as error:
            if not contender.peer and environments.python(contender).exists():
                raise
            results[contender.name] = {"not_run": str(error).splitlines()[-1]}
    running = [contender for contender in contenders if "runs" in results[contender.name]]
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
        for contender in running:
            result = results[contender.name]
            if not (contender.once and result["runs"]):
                os.sync()  # Nobody pays for what another wrote.
                result["runs"].append(
                    run_once(contender, result["settings"], context, environments)
                )
    for contender in running:
        runs = results[contender.name]["runs"]
        results[contender.name]["median"] = {
            measure: statistics.median(run[measure] for run in runs) for measure in runs[0]
        }
    return results
