"""examples/train_leech.py against leech's own dataset, on corpora that leech's own writer saves."""

import dataclasses
import importlib
import json
import pathlib
import sys

import numpy as np
import pytest
import torch
from leech.chunking.serialization import save_chunks
from leech.dataset import LeechDataset, collate_fn
from leech.model_loading import load_model_from_checkpoint
from leech.training import Trainer
from trainer_pages import check_examples

STORED = 120
SMALL = {"signal_len": 100}
AROUND = {"signal_len": 100, "left_context": 65, "right_context": 35}

# torch's threads spin, which is very slow beside other work.
torch.set_num_threads(1)


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(pathlib.Path(__file__).parents[3] / "examples")
        yield importlib.import_module("train_leech")


def corpus(path, count=70, *, seed=0, classes=2, without=()):
    """Every tenth row is unlabelled. The others' signal rises with their label."""
    rng = np.random.default_rng(seed)
    chunks = []
    for row in range(count):
        label, bases = int(rng.integers(classes)), int(rng.integers(5, 14))
        chunk = {
            "signal": rng.normal(label, 1, STORED),
            "signal_residual": rng.normal(0, 1, STORED),
            "sequence": "".join(rng.choice([*"ACGTUNa"], 11)),
            "sequence_with_kmer_context": "".join(rng.choice([*"ACGTUNcu"], bases + 8)),
            "seq_to_sig_map": np.sort(rng.integers(0, STORED + 1, bases + 1)),
            "dwell": rng.uniform(1, 9, 21),
            "features": rng.normal(label, 1, (12, 21)),
            "feature_start": -10 + row % 3,
            "feature_end": 10 + row % 3,
            "focus_signal_pos": int(rng.integers(30, 100)),
            "label_int": None if row % 10 == 9 else label,
            "cl_value": None if row % 4 == 0 else int(rng.integers(256)),
            "read_id": f"read-{row}",
            "base_idx": row,
        }
        chunks.append({name: value for name, value in chunk.items() if name not in without})
    save_chunks(chunks, path)
    return path


def own_loader(path, **options):
    return torch.utils.data.DataLoader(LeechDataset(path, **options), 16, collate_fn=collate_fn)


def assert_same_batches(example, path, **options):
    given = example.Batches(example.open_rows(path), example.Recipe(**options), batch_size=16)
    wanted = own_loader(path, **options)
    assert len(given) == len(wanted)
    torch.testing.assert_close(list(given), list(wanted), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        ({}, {}),
        ({}, SMALL),
        ({}, AROUND),
        ({"without": ["focus_signal_pos"]}, AROUND),
        ({"without": ["signal_residual"]}, SMALL | {"signal_mode": "residual"}),
        ({}, AROUND | {"signal_mode": "residual", "signal_kmer_context": (2, 3)}),
        ({}, AROUND | {"signal_mode": "signal", "signal_kmer_context": (6, 6)}),
        ({"classes": 4}, SMALL | {"cl_regression": True, "dwell_offset": 2, "kmer_len": 7}),
        ({"without": ["seq_to_sig_map"]}, SMALL | {"seq_encoding": "base_onehot"}),
        ({}, SMALL | {"model_type": "ConvLSTMBase"}),
        ({}, SMALL | {"model_type": "TCNDwellResidual"}),
    ],
)
def test_batches_equal_those_of_leech(example, tmp_path, stored, options):
    assert_same_batches(example, corpus(tmp_path / "a.npz", **stored), **options)


def test_the_recipe_has_the_defaults_of_leech(example, tmp_path):
    dataset = LeechDataset(corpus(tmp_path / "a.npz"))
    for name, value in dataclasses.asdict(example.Recipe()).items():
        assert getattr(dataset, name if hasattr(dataset, name) else f"_{name}") == value


def test_the_encoding_is_not_stored(example, tmp_path):
    rows = example.open_rows(corpus(tmp_path / "a.npz", 500))
    stored = sum(file.stat().st_size for file in rows.path.rglob("*") if file.is_file())
    assert stored / 500 < 36 * STORED * 4 / 6


def test_only_a_changed_npz_is_converted_again(example, tmp_path):
    path = corpus(tmp_path / "a.npz")
    manifest = example.open_rows(path).path / "manifest.json"
    written = manifest.stat().st_mtime_ns
    example.open_rows(path)
    assert manifest.stat().st_mtime_ns == written
    assert_same_batches(example, corpus(path, seed=1))


def test_what_cannot_be_served_is_refused(example, tmp_path):
    rows = example.open_rows(corpus(tmp_path / "a.npz", without=["seq_to_sig_map"]))
    with pytest.raises(ValueError, match="Pass --seq-encoding base_onehot"):
        example.Batches(rows, example.Recipe())
    with pytest.raises(ValueError, match="past the stored features"):
        list(example.Batches(rows, example.Recipe(seq_encoding="base_onehot", dwell_offset=9)))
    with pytest.raises(ValueError, match="add up"):
        example.Recipe(left_context=10)
    np.savez(tmp_path / "b.npz", signals=np.array([[1], [2, 3]], object))
    with pytest.raises(ValueError, match=r"b\.npz stores \['signals'\] as pickled"):
        example.open_rows(tmp_path / "b.npz")


def test_the_saved_generator_brings_back_an_epoch(example, tmp_path):
    rows = example.open_rows(corpus(tmp_path / "a.npz"))
    run, resumed = (
        example.Batches(rows, example.Recipe(), batch_size=63, shuffle=True, seed=5) for _ in "ab"
    )
    (first,) = run
    resumed.generator.set_state(run.generator.get_state())
    (second,), (again,) = run, resumed
    assert torch.equal(second["signal"], again["signal"])
    assert not torch.equal(second["signal"], first["signal"])
    assert torch.equal(*(batch["signal"][:, 0, 0].sort().values for batch in (first, second)))


@pytest.mark.parametrize(("classes", "order"), [(2, "shuffle"), (3, "blocks"), (2, "balanced")])
def test_it_trains_a_model_that_leech_loads_and_scores_the_same(
    example, tmp_path, monkeypatch, classes, order
):
    train = corpus(tmp_path / "train.npz", 200, classes=classes)
    val = corpus(tmp_path / "val.npz", seed=1, classes=classes)
    options = [f"--{name.replace('_', '-')}={value}" for name, value in AROUND.items()]
    options += ["--epochs=2", "--batch-size=16", "--device=cpu", f"--order={order}"]
    monkeypatch.setattr(sys, "argv", ["", *map(str, [train, val, tmp_path / "out"]), *options])
    example.main()

    model, config = load_model_from_checkpoint(tmp_path / "out", "cpu", "model_last.pt")
    loader = own_loader(val, **AROUND)
    loss = "bce" if classes == 2 else "cross_entropy"
    trainer = Trainer(
        model, "ConvLSTMDwell", loader, loader, "cpu", loss_type=loss, num_out=config["num_out"]
    )
    _, accuracy, auc, *_ = trainer.validate()
    history = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (accuracy, auc) == pytest.approx((history["val_acc"][-1], history["val_auc"][-1]))
    assert auc > 0.9


def test_the_manuals_examples_fit_the_code():
    assert "Batches" in check_examples("leech")
