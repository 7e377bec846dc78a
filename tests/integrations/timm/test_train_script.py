"""timm's train.py, which is in no package. DLCACHE_TEST_TIMM names a checkout that has it."""

import csv
import os
from pathlib import Path

import pytest
import timm
import timm.data
import torch

MODEL = ["--model", "test_resnet", "--num-classes", 3, "--img-size", 32, "--crop-pct", 0.875]
USUAL = [*MODEL, "--device", "cpu", "--workers", 0, "--batch-size", 4, "--output", "runs"]
USUAL += ["--lr", 0.05, "--warmup-epochs", 0, "--epochs", 3]
RECIPE = ["--aa", "rand-m7-mstd0.5-inc1", "--reprob", 0.25, "--mixup", 0.8, "--cutmix", 1]
# This follows the import, and lists the largest share in each target that the loss is given.
SPY = """
def spy(loss, x, target, forward=timm.loss.SoftTargetCrossEntropy.forward):
    print(target.amax(1).min().item(), file=open("shares.txt", "a"))
    return forward(loss, x, target)
timm.loss.SoftTargetCrossEntropy.forward = spy
"""


@pytest.fixture
def train(photos, launch):
    """Runs the script with the one line that the manual adds, and returns its summary."""
    if not (checkout := os.environ.get("DLCACHE_TEST_TIMM")):
        pytest.skip("DLCACHE_TEST_TIMM names no checkout of timm")
    start, first_function, rest = Path(checkout, "train.py").read_text().partition("\ndef ")
    added = f"\nfrom dlcache.integrations.timm import create_loader\nimport timm.loss{SPY}"
    # The script names a device to DistributedDataParallel, which torch refuses on the CPU.
    rest = rest.replace("device_ids=[device]", "device_ids=None")
    Path("train.py").write_text(start + added + first_function + rest)

    def train(name, *arguments, ranks=1):
        options = ["--data-dir", photos, "--experiment", name, *USUAL, *arguments]
        launch("train.py", *options, ranks=ranks)
        return list(csv.DictReader(Path("runs", name, "summary.csv").read_text().splitlines()))

    return train


def weights(path):
    return torch.load(path, weights_only=False)["state_dict"]


def assert_true_metrics(row, checkpoint, photos):
    """They are those of timm's own loader on one rank, which gives each sample once."""
    model = timm.create_model("test_resnet", num_classes=3).eval()
    model.load_state_dict(weights(checkpoint))
    config = timm.data.resolve_data_config({"img_size": 32, "crop_pct": 0.875}, model=model)
    dataset = timm.data.ImageDataset(str(photos / "validation"))
    loader = timm.data.create_loader(dataset, batch_size=11, device=torch.device("cpu"), **config)
    ((images, labels),) = loader
    with torch.no_grad():
        logits = model(images)
    loss = torch.nn.functional.cross_entropy(logits, labels).item()
    assert float(row["eval_loss"]) == pytest.approx(loss, rel=2e-3)
    assert float(row["eval_top1"]) == pytest.approx(100 * (logits.argmax(1) == labels).sum() / 11)


@pytest.mark.parametrize("prefetcher", [[], ["--no-prefetcher"]])
def test_it_trains_stops_mixing_and_validates(train, photos, prefetcher):
    rows = train("run", *RECIPE, "--mixup-off-epoch", 2, *prefetcher)
    assert len(list(Path("caches").glob("timm-*.dlcache"))) == 2
    shares = torch.tensor([*map(float, Path("shares.txt").read_text().split())]).view(3, 11)
    assert (shares.amin(1) < 0.9).tolist() == [True, True, False]
    assert_true_metrics(rows[-1], "runs/run/last.pth.tar", photos)


def test_a_resumed_run_ends_with_the_weights_of_a_whole_one(train):
    train("whole", *RECIPE)
    rows = train("resumed", *RECIPE, "--resume", "runs/whole/checkpoint-0.pth.tar")
    assert [row["epoch"] for row in rows] == ["1", "2"]
    ends = [weights(f"runs/{name}/last.pth.tar") for name in ("resumed", "whole")]
    torch.testing.assert_close(*ends)


def test_two_ranks_report_the_metrics_of_each_sample_counted_once(train, photos):
    rows = train("run", *RECIPE, "--aug-repeats", 3, ranks=2)
    assert_true_metrics(rows[-1], "runs/run/last.pth.tar", photos)


@pytest.mark.parametrize(
    "options",
    [
        ["--aa", "augmix-m3", "--aug-splits", 3, "--jsd-loss", "--resplit", "--reprob", 0.5],
        ["--train-img-sizes", 32, 48, "--mixup", 0.8],
    ],
)
def test_settings_without_a_native_form_train_too(train, photos, options):
    rows = train("run", *options, "--epochs", 1)
    assert_true_metrics(rows[-1], "runs/run/last.pth.tar", photos)
