"""The manual's examples run as they are written. `make docs` checks its links.

Those that install or build are run by tests/install, and the trainers' are checked by
tests/integrations/support/trainer_pages.py.
"""

import os
import re
import subprocess
import sys

import manual_inputs
import pytest
import torch
import yaml
from programs import ROOT

import dlcache
from dlcache._command import EXECUTABLE

PAGES = [
    ROOT / "README.md",
    *sorted(set(ROOT.glob("docs/**/*.md")) - set(ROOT.glob("docs/trainers/*"))),
]
RUNNABLE = re.compile(r"^```(python|sh|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OUR_COMMAND = re.compile(r"^(\w+=\$\()?dlcache |^python examples/")
# What stands in for a cluster's storage, a GPU and patience.
STAND_INS = {"/shared/": "", "s3://": "file://", "dlcache bench ": "dlcache bench --seconds 0.02 "}
STAND_INS |= {} if torch.cuda.is_available() else {'"cuda"': '"cpu"'}
# What makes one page's training quick, and spares it a download.
ONE_EPOCH = {"range(10)": "range(1)"}
SHORTCUTS = {
    "clusters.md": ONE_EPOCH | {"imagenet()": "imagenet(32)", "imagenet(t": "imagenet(32, t"},
    "detection.md": ONE_EPOCH
    | {
        'DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")': "tiny_detr()",
        "weights_backbone=None,": "weights_backbone=None, rpn_post_nms_top_n_train=8,",
    },
    "segmentation.md": ONE_EPOCH | {"480, 520": "32, 40"},
    "self-supervised.md": ONE_EPOCH | {"size=256": "size=4", "(224": "(32", "=96": "=16"},
}
# A job array runs this line for each of its tasks.
TASK = "$SLURM_ARRAY_TASK_ID"


def run_commands(text):
    for line in filter(OUR_COMMAND.search, text.splitlines()):
        line = line.replace("python examples/", f"python {ROOT}/examples/")
        for task in range(8 if TASK in line else 1):
            subprocess.run(["sh", "-ec", line.replace(TASK, str(task))], check=True, timeout=60)


def examples_of(page):
    blocks = RUNNABLE.findall(page.read_text())
    return [
        (language, text)
        for language, text in blocks
        if language != "sh" or any(map(OUR_COMMAND.search, text.splitlines()))
    ]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=name_of)
def test_the_examples_of_a_page_run_in_their_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "PATH", f"{EXECUTABLE.parent}:{os.path.dirname(sys.executable)}", prepend=":"
    )
    lone_rank = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 0, "RANK": 0, "WORLD_SIZE": 1}
    lone_rank["LOCAL_RANK"] = 0
    settings = {"TMPDIR": tmp_path, "DLCACHE_DIR": tmp_path / "caches"}
    settings |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    for name, value in (lone_rank | settings).items():
        monkeypatch.setenv(name, str(value))
    manual_inputs.write_sources()
    manual_inputs.write_exports()
    manual_inputs.write_containers()
    manual_inputs.write_training_sets()
    manual_inputs.write_caches()
    names = manual_inputs.readers_own() | {"__name__": "__main__"}
    try:
        for language, text in examples_of(page):
            for written, run in (STAND_INS | SHORTCUTS.get(page.name, {})).items():
                text = text.replace(written, run)
            if language == "sh":
                run_commands(text)
            elif language == "yaml":
                data = dlcache.Dataset("photos.dlcache")
                assert dlcache.Loader.from_config(yaml.safe_load(text), data).peek()
            else:
                exec(compile(text, page, "exec"), names)
    finally:
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
    for loader in (value for value in names.values() if isinstance(value, dlcache.Loader)):
        assert len(loader.peek()) > 0
