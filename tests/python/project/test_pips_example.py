"""On sequences in which a pixel's colour tells which point of which object it shows."""

import importlib

import numpy as np
import pytest
import torch
from PIL import Image
from programs import ROOT
from trainer_pages import check_examples

import dlcache
from dlcache import transforms as T

FRAMES, HEIGHT, WIDTH = 10, 96, 128
SQUARE = 24
SIZES = {"S": 4, "N": 12, "crop_size": (56, 72), "seed": 0}


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples" / "pips")
        yield {name: importlib.import_module(name) for name in ("compile_odyssey", "pips_batches")}


def write_sequence(folder, shade, points=300):
    """A ground that slides left, and a square that moves right. Blue tells the sequence and object.

    The frames are PNGs under a JPEG's name, so that their colours are exact.
    """
    rng = np.random.default_rng(shade)
    y, x = np.indices((HEIGHT, WIDTH))
    ground = rng.integers(0, (WIDTH, HEIGHT), (points, 2))
    square = rng.integers(0, SQUARE, (points // 5, 2))
    tracks, seen = [], []
    for name in ("rgbs", "masks"):
        (folder / name).mkdir(parents=True)
    for t in range(FRAMES):
        image = np.dstack([x + t, 2 * y, np.full_like(x, shade)]).astype(np.uint8)
        mask = np.ones_like(x, np.uint8)
        there = np.s_[30 : 30 + SQUARE, 40 + 2 * t : 40 + 2 * t + SQUARE]
        image[there] = np.dstack([2 * x, 2 * y, np.full_like(x, shade + 100)])[:SQUARE, :SQUARE]
        mask[there] = 2
        Image.fromarray(image).save(folder / "rgbs" / f"rgb_{t:05}.jpg", "PNG")
        Image.fromarray(mask).save(folder / "masks" / f"mask_{t:05}.png")
        tracks.append(np.vstack([ground - (t, 0), np.add(square, (40 + 2 * t, 30))]))
        seen.append(np.append(mask[ground[:, 1], ground[:, 0] - t] == 1, [True] * len(square)))
    tracks = np.array(tracks, np.float16)
    tracks[3, 0], tracks[5, 1, 0] = np.nan, np.inf
    np.savez(folder / "anno.npz", trajs_2d=tracks, visibs=seen, valids=np.ones_like(seen))


@pytest.fixture(scope="module")
def odyssey(example, tmp_path_factory):
    root = tmp_path_factory.mktemp("odyssey")
    for name, shade, points in [("train/a", 0, 400), ("train/few", 40, 5), ("val/b", 80, 400)]:
        write_sequence(root / name, shade, points)
    (root / "train" / "unlabelled" / "rgbs").mkdir(parents=True)
    assert example["compile_odyssey"].compile_odyssey(root, root / "cache") == 3
    return root


def colours(batch):
    """B x S x N x 3, under each point."""
    height, width = batch["rgbs"].shape[-2:]
    x, y = batch["trajs"].round().long().unbind(-1)
    pixels = (y.clamp(0, height - 1) * width + x.clamp(0, width - 1))[:, :, None].expand(
        -1, -1, 3, -1
    )
    return batch["rgbs"].flatten(3).gather(3, pixels).transpose(2, 3).int()


def test_the_cache_has_the_splits_frames_and_tracks(odyssey):
    data = dlcache.Dataset(odyssey / "cache", "val")
    assert (data.splits, len(data), data.key(3)) == (["train", "val"], FRAMES, "val/b/00003")
    np.testing.assert_array_equal(
        data[3]["image"], Image.open(odyssey / "val/b/rgbs/rgb_00003.jpg")
    )
    source, first = np.load(odyssey / "val/b/anno.npz"), data[0]
    assert np.argwhere(~first["valid"]).tolist() == [[3, 0], [5, 1]]
    known = first["valid"]
    np.testing.assert_array_equal(first["tracks"][known, :2] - 0.5, source["trajs_2d"][known])
    np.testing.assert_array_equal(first["tracks"][..., 2], source["visibs"] & known)


def test_the_older_annotations_are_read(example, tmp_path):
    np.savez(tmp_path / "a.npz", trajs_2d=np.ones((1, 3, 2)), visibilities=np.float16([[0, 1, 2]]))
    tracks, valid = example["compile_odyssey"].read_tracks(tmp_path / "a.npz")
    assert (tracks[0, :, 2].tolist(), valid[0].tolist()) == ([0, 1, 0], [True, True, False])


@pytest.mark.parametrize("lost", ["rgbs/rgb_00009.jpg", "masks/mask_00004.png"])
def test_an_incomplete_sequence_is_named(example, tmp_path, lost):
    write_sequence(tmp_path / "train" / "torn", 0)
    (tmp_path / "train" / "torn" / lost).unlink()
    with pytest.raises(ValueError, match="train/torn: "):
        example["compile_odyssey"].compile_odyssey(tmp_path, tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("augmented", [False, True])
def test_pips2_tracks_follow_their_pixels_and_a_poor_clip_is_drawn_again(
    example, odyssey, augmented
):
    batches = example["pips_batches"]
    # Without the colour steps, which would hide what a pixel shows.
    steps = {"transforms": [batches.zoom((56, 72), 0.4)]} if augmented else {}
    loader = batches.pips2(
        dlcache.Dataset(odyssey / "cache"), 2, use_augs=augmented, **SIZES, **steps
    )
    epochs = [pair for _ in range(4) for pair in loader]
    assert len(epochs) == 4 * len(loader) == 16
    for batch, gotit in epochs:
        assert gotit.tolist() == [True, True]
        assert {name: (tuple(value.shape), value.dtype) for name, value in batch.items()} == {
            "rgbs": ((2, 4, 3, 56, 72), torch.uint8),
            "masks": ((2, 4, 1, 56, 72), torch.uint8),
            "trajs": ((2, 4, 12, 2), torch.float32),
            "visibs": ((2, 4, 12), torch.float32),
            "valids": ((2, 4, 12), torch.float32),
            "track_g": ((2, 4, 12, 4), torch.float32),
        }
        assert (batch["visibs"] * batch["valids"])[:, :2].all()
        assert all(len(points.unique(dim=0)) == 12 for points in batch["trajs"][:, 0])
        assert set(colours(batch)[:, 0, :, 2].unique().tolist()) <= {0, 100}
    shown = torch.cat([colours(batch) for batch, _ in epochs])
    visible = torch.cat([batch["visibs"] for batch, _ in epochs]) > 0
    changed = (shown - shown[:, :1]).abs().amax(-1) > 4
    # The square's edge is blended with what lies beside it.
    assert changed[visible].float().mean() < 0.01
    assert changed[~visible].float().mean() > 0.1


def test_occluders_hide_the_points_beneath_and_bring_their_own(example, odyssey):
    frames = dlcache.Dataset(odyssey / "cache", "val")
    options = {**SIZES, "N": 40, "use_augs": False, "transforms": [T.CenterCrop((56, 72))]}
    plain, _ = next(iter(example["pips_batches"].pips(frames, 7, occluders=0, **options)))
    batch, _ = next(iter(example["pips_batches"].pips(frames, 7, occluders=1, **options)))
    assert batch.keys() == {"rgbs", "occs", "masks", "trajs", "visibles", "valids"}
    assert batch["valids"].all()
    assert batch["visibles"][:, 0].all()

    covered = (batch["occs"] > 0).float().flatten(0, 1)
    near = torch.max_pool2d(covered, 3, 1, 1).view_as(batch["occs"]) > 0
    deep = torch.max_pool2d(1 - covered, 3, 1, 1).view_as(batch["occs"]) == 0
    assert torch.equal(batch["rgbs"] * ~near, plain["rgbs"] * ~near)
    assert deep.float().mean() > 0.05
    assert (batch["rgbs"][:, :, 2:][deep] == 180).all()

    shown, visible = colours(batch), batch["visibles"] > 0
    under = colours({**batch, "rgbs": batch["occs"].expand(-1, -1, 3, -1, -1)})[..., 0] > 0
    on_ground = (batch["trajs"][:, 1] - batch["trajs"][:, 0])[:, None, :, 0] < 0
    assert (on_ground & under).any()
    assert not (on_ground & under & visible).any()
    assert (under[:, 0] & (shown[:, 0, :, 2] == 180)).sum() > 20
    assert ((shown - shown[:, :1]).abs().amax(-1)[visible] == 0).float().mean() > 0.9


@pytest.mark.parametrize(("trainer", "options"), [("pips", {"occluders": 2}), ("pips2", {})])
def test_augmented_batches_follow_the_seed(example, odyssey, trainer, options):
    make, frames = getattr(example["pips_batches"], trainer), dlcache.Dataset(odyssey / "cache")
    first, again = (
        list(make(frames, 2, shuffle=True, num_workers=n, **SIZES, **options)) for n in (0, 2)
    )
    torch.testing.assert_close(first, again, rtol=0, atol=0)


def test_the_manuals_examples_fit_the_code():
    assert "pips_batches" in check_examples("pips")
