"""The examples on the pages of Lightning, Accelerate and Transformers run as scripts."""

import os
import re
import subprocess
import sys

import pytest
from torch_loaders import write_photos
from trainer_pages import code_of


@pytest.mark.parametrize(
    ("framework", "output", "result"),
    [
        ("accelerate", r"\d of 7 images are correct", "checkpoint/model.safetensors"),
        ("lightning", "max_epochs=2` reached", "lightning_logs/*/checkpoints/epoch=1-step=2.ckpt"),
        ("transformers", r"'eval_loss': \d", "results/checkpoint-2/model.safetensors"),
    ],
    ids=["accelerate", "lightning", "transformers"],
)
def test_the_examples_of_a_page_train_from_a_cache(tmp_path, framework, output, result):
    write_photos(tmp_path / "flowers/train", 10)
    write_photos(tmp_path / "flowers/val", 7)
    (tmp_path / "train.py").write_text(code_of(framework))
    run = subprocess.run(
        [sys.executable, "train.py"],
        cwd=tmp_path,
        env=os.environ | {"DLCACHE_DIR": str(tmp_path / "caches"), "HF_HUB_OFFLINE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stdout
    assert run.stdout.count("Python transforms: none.") == 2
    assert re.search(output, run.stdout), run.stdout
    assert list(tmp_path.glob(result))
