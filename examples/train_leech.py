"""Trains a leech model from caches of its NPZ files, in little memory however large they are.

python examples/train_leech.py train.npz val.npz model --left-context 200 --right-context 200

Rows are cached as leech stores them. Each batch is cropped, and its k-mer encoding expanded, on the
training device.
"""

import argparse
import contextlib
import dataclasses
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from convert_npz import convert
from leech.models import get_model, requires_features, wide_features
from leech.training import Trainer, compute_class_weights
from torch import Tensor

import dlcache
from dlcache import samplers
from dlcache.torch import DataLoader

SIGNALS = {"signal": "signals_flat", "residual": "signal_residuals_flat"}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The options of `LeechDataset` that are supported, with its names and defaults."""

    model_type: str = "ConvLSTMDwell"
    signal_len: int = 400
    kmer_len: int = 11
    dwell_offset: int = 0
    seq_encoding: str = "signal_kmer"
    signal_kmer_context: tuple[int, int] = (4, 4)
    left_context: int | None = None
    right_context: int | None = None
    signal_mode: str = "both"
    cl_regression: bool = False

    def __post_init__(self) -> None:
        if self.seq_encoding not in ("signal_kmer", "base_onehot"):
            raise ValueError("seq_encoding must be signal_kmer or base_onehot")
        if self.signal_mode not in (*SIGNALS, "both"):
            raise ValueError("signal_mode must be signal, residual or both")
        left, right = self.left_context, self.right_context
        if (left, right) != (None, None) and (
            left is None or right is None or left + right != self.signal_len
        ):
            raise ValueError("left_context and right_context must add up to signal_len")


def open_rows(npz: Path, cache: Path | None = None) -> dlcache.Dataset:
    """Returns the labelled rows. First converts the NPZ, unless its cache is up to date.

    By default, the cache is written beside the NPZ.
    """
    cache = cache or npz.with_suffix(".dlcache")
    state = npz.stat()
    source = [state.st_size, state.st_mtime_ns, state.st_ctime_ns]
    known = None
    with contextlib.suppress(dlcache.Error):
        known = dlcache.Dataset(cache, cache="disk").metadata.get("source")
    if known != source:
        with np.load(npz) as members:
            if pickled := {
                "signals",
                "signal_residuals",
                "dwells",
                "features",
                "seq_to_sig_maps",
            } & {*members}:
                raise ValueError(
                    f"{npz} stores {sorted(pickled)} as pickled objects. Prepare it again, with "
                    "rows that all have the same shape"
                )
            labelled = members["labels_int"] >= 0
            lengths = np.diff(members["seq_to_sig_offsets"])[labelled]
        if not labelled.any():
            raise ValueError(f"{npz} has no labelled rows")
        maps = [int(lengths.min()), int(lengths.max())]
        convert(npz, cache, metadata={"source": source, "map_lengths": maps})
    rows = dlcache.Dataset(cache)
    return rows.subset(rows.column("labels_int") >= 0)


class Batches:
    """Yields the same batches as a torch DataLoader over `LeechDataset`.

    `options` are passed to `dlcache.torch.DataLoader`.
    """

    def __init__(
        self, rows: dlcache.Dataset, recipe: Recipe, *, device: str = "cpu", **options: Any
    ) -> None:
        self._recipe, self._device = recipe, device
        self._multiclass = rows.column("labels_int").max() > 1
        shortest, self._longest_map = rows.metadata["map_lengths"]
        names = SIGNALS.values() if recipe.signal_mode == "both" else [SIGNALS[recipe.signal_mode]]
        self._signals = [name for name in names if name in rows.fields] or ["signals_flat"]
        numbers = self._signals + ["features_flat"] * requires_features(recipe.model_type)
        fields = [*numbers, "labels_int", "feature_starts"]
        fields += ["cl_values"] * recipe.cl_regression
        fields += ["focus_signal_pos"] * ("focus_signal_pos" in rows.fields)
        if recipe.seq_encoding == "base_onehot":
            fields += ["sequences"]
        elif shortest:
            fields += ["sequences_with_kmer_context", "seq_to_sig"]
        else:
            raise ValueError(
                f"{rows.path} has rows without a sequence-to-signal map. Pass --seq-encoding "
                "base_onehot"
            )
        self.loader = DataLoader(
            rows, fields=fields, device=dict.fromkeys(numbers, device), **options
        )
        # The trainer saves this with its checkpoints, so a resumed run has the same orders.
        self.generator = torch.Generator().manual_seed(self.loader.state_dict()["seed"])

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        self.loader.set_epoch(int(torch.randint(2**31, (), generator=self.generator)))
        return map(self.prepare, self.loader)

    def prepare(self, rows: dict[str, Any]) -> dict[str, Tensor]:
        recipe, labels = self._recipe, rows["labels_int"]
        batch = {
            "signal": self._signal(rows),
            "sequence": self._kmers(rows)
            if "seq_to_sig" in rows
            else self._one_hot(rows["sequences"]),
            "label": labels if self._multiclass else labels[:, None].float(),
        }
        if "features_flat" in rows:
            batch["features"] = features = rows["features_flat"]
            if features.shape[-1] > recipe.kmer_len and not wide_features(recipe.model_type):
                starts = recipe.dwell_offset - recipe.kmer_len // 2 - rows["feature_starts"]
                if starts.min() < 0 or starts.max() + recipe.kmer_len > features.shape[-1]:
                    raise ValueError("kmer_len and dwell_offset reach past the stored features")
                batch["features"] = cut(features, starts, recipe.kmer_len)
        if recipe.cl_regression:
            batch["cl_target"] = torch.where(rows["cl_values"] < 0, -1, rows["cl_values"] / 255)
        return batch

    def _signal(self, rows: dict[str, Any]) -> Tensor:
        signal = torch.stack([rows[name] for name in self._signals], 1)
        count, _, stored = signal.shape
        if self._recipe.left_context is None:
            starts = torch.full([count], max(stored - self._recipe.signal_len, 0) // 2)
        else:
            focus = rows.get("focus_signal_pos", torch.full([count], stored // 2))
            starts = focus - self._recipe.left_context
        return cut(signal, starts, self._recipe.signal_len).squeeze(1)

    def _one_hot(self, sequences: list[str], width: int | None = None, t: str = "T") -> Tensor:
        """Returns rows x 4 x bases. A letter other than A, C, G or T is encoded as all zeros."""
        letters = np.array([text.upper().replace(t, "T") for text in sequences], f"S{width or ''}")
        codes = torch.from_numpy(letters.view(np.uint8).reshape(len(letters), 1, -1))
        return (codes == torch.tensor([*b"ACGT"])[:, None]).to(self._device).float()

    def _kmers(self, rows: dict[str, Any]) -> Tensor:
        """Returns rows x (4 for each base of a k-mer) x signal_len."""
        length, left = self._recipe.signal_len, self._recipe.left_context
        values, offsets = rows["seq_to_sig"].long(), rows["seq_to_sig_offsets"]
        if left is not None:
            focus = rows.get("focus_signal_pos", values[offsets[1:] - 1] // 2)
            values = values - (focus - left).repeat_interleave(offsets.diff())
        # Where each base starts. leech pads every map to the longest of the corpus in this way.
        edges = torch.full((len(offsets) - 1, self._longest_map), length)
        edges[torch.arange(self._longest_map) < offsets.diff()[:, None]] = values.clamp(0, length)
        contexts = rows["sequences_with_kmer_context"]
        if (edges.diff() < 0).any() or not all(contexts):
            raise ValueError(
                "a row has a sequence-to-signal map that runs backwards, or has no k-mer context"
            )

        size = sum(self._recipe.signal_kmer_context) + 1
        bases = self._one_hot(contexts, self._longest_map + size - 1, t="U")
        # A column for each base, between two blank ones for the signal before and after them all.
        kmers = bases.unfold(2, size, 1).permute(0, 3, 1, 2).flatten(1, 2)[..., :-1]
        kmers = torch.nn.functional.pad(kmers, (1, 1))
        steps = torch.arange(length, device=self._device).repeat(len(edges), 1)
        column = torch.searchsorted(edges.to(self._device), steps, right=True)
        return kmers.gather(2, column[:, None].expand(-1, 4 * size, -1))


def cut(values: Tensor, starts: Tensor, length: int) -> Tensor:
    """Returns `length` columns of each row from that row's start, padded with zeros."""
    before = max(-int(starts.min()), 0)
    after = max(int(starts.max()) + length - values.shape[-1], 0)
    windows = torch.nn.functional.pad(values, (before, after)).unfold(2, length, 1)
    return windows[torch.arange(len(values)), :, starts + before].contiguous()


def train(options: argparse.Namespace) -> dict[str, Any]:
    """Returns the trainer's history."""
    given = {field.name: getattr(options, field.name, None) for field in dataclasses.fields(Recipe)}
    recipe = Recipe(**{name: value for name, value in given.items() if value is not None})
    rows = open_rows(options.train)
    labels = rows.column("labels_int")
    orders: dict[str, dict[str, Any]] = {
        "shuffle": {"shuffle": True},
        "blocks": {"sampler": samplers.BlockShuffle()},
        "balanced": {"sampler": samplers.Weighted(1 / np.bincount(labels)[labels])},
    }
    torch.manual_seed(options.seed)
    common = {"batch_size": options.batch_size, "device": options.device}
    training = Batches(rows, recipe, drop_last=True, **orders[options.order], **common)
    validation = Batches(open_rows(options.val), recipe, **common)
    if not len(training):
        raise ValueError(f"{options.train} has fewer labelled rows than one batch")

    first = training.prepare(training.loader.peek())
    outputs = int(labels.max()) + 1 if labels.max() > 1 else 1
    described = dataclasses.asdict(recipe)
    kept = ("signal_len", "kmer_len", "seq_encoding", "signal_kmer_context")
    shape = {name: described[name] for name in kept} | {
        "num_features": first["features"].shape[1] if "features" in first else 1,
        "signal_in_channels": first["signal"].shape[1] if first["signal"].ndim == 3 else 1,
        "num_out": outputs,
    }
    model = get_model(recipe.model_type, **shape)
    # What leech needs to rebuild the model, and to prepare reads as these were.
    sidecar = options.train.with_name("prepare_config.json")
    config = json.loads(sidecar.read_text()) if sidecar.exists() else {}
    config |= {"model_name": described.pop("model_type"), **described, **shape}
    config |= {f"feature_{end}": int(rows.read(0, f"feature_{end}s")) for end in ("start", "end")}
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / "config.json").write_text(json.dumps(config, indent=2))

    trainer = Trainer(
        model,
        recipe.model_type,
        training,
        validation,
        device=options.device,
        output_dir=options.output,
        pos_weight=None if options.order == "balanced" else compute_class_weights(labels),
        loss_type="cross_entropy" if outputs > 1 else "bce",
        num_out=outputs,
        epochs=options.epochs,
        seed=options.seed,
    )
    return dict(trainer.train(options.epochs))


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a leech model from caches.")
    parser.add_argument("train", type=Path, help="the NPZ file to train on")
    parser.add_argument("val", type=Path, help="the NPZ file to validate on")
    parser.add_argument("output", type=Path, help="the folder to save the model in")
    for name in ("model-type", "seq-encoding", "signal-mode"):
        parser.add_argument(f"--{name}", help="leech's option of the same name")
    for name in ("signal-len", "kmer-len", "dwell-offset", "left-context", "right-context"):
        parser.add_argument(f"--{name}", type=int, help="leech's option of the same name")
    parser.add_argument("--order", choices=["shuffle", "blocks", "balanced"], default="shuffle")
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    try:
        train(parser.parse_args())
    except (OSError, ValueError, dlcache.Error) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
