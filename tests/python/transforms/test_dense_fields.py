"""Dense targets, pairs of images at a fixed scale, and int64 masks."""

import numpy as np
import pytest
import torch
from scenes import smooth_image, write
from torchvision import tv_tensors

import dlcache
from dlcache import fields, presets
from dlcache import transforms as T

HEIGHT, WIDTH = 48, 60
NUMBERS = np.arange(HEIGHT * WIDTH).reshape(HEIGHT, WIDTH)
MOVES = [
    T.RandomResizedCrop(70, interpolation="bicubic"),
    T.RandomRotation(40, "bilinear"),
    T.RandomPerspective(0.4, 1),
    T.RandomRotate90([1]),
    T.RandomHorizontalFlip(1),
    T.LetterBox(80, fill=0),
    T.RandomZoomOut(p=1),
    T.Pad(5, padding_mode="symmetric"),
    T.ElasticTransform(150, 8),
    T.GridDistortion(p=1),
    T.Mosaic(50, fill=0),
    T.CutMix(),
    T.MixBatch(0, 1),
]
PAD = [T.PadBatch(8)]


def first(data, steps, **options):
    return dlcache.Loader(data.subset([0, 0]), 2, transforms=steps, seed=0, **options).peek()


def with_depth(path, depth):
    """The mask numbers the pixels from 1, and so shows where each one went."""
    schema = {
        "image": fields.Image(),
        "mask": fields.Mask("int32"),
        "depth": fields.Dense(depth.dtype, depth.shape[2]),
    }
    return write(
        path, [{"image": smooth_image(HEIGHT, WIDTH), "mask": NUMBERS + 1, "depth": depth}], schema
    )


@pytest.mark.parametrize(
    ("dtype", "channels"), [("float32", 1), ("uint16", 1), ("int16", 2), ("uint8", 3)]
)
def test_geometry_moves_each_value_whole_and_pads_with_holes(tmp_path, dtype, channels):
    depth = np.random.default_rng(0).uniform(1, 200, (HEIGHT, WIDTH, channels)).astype(dtype)
    hole = np.nan if dtype == "float32" else 0
    depth[NUMBERS % 7 == 0] = hole
    data = with_depth(tmp_path, depth)
    values = np.r_[np.full((1, channels), hole, dtype), depth.reshape(-1, channels)]
    for move in MOVES:
        batch = first(data, [T.RandomCrop(40), move, *PAD])
        assert batch["depth"].dtype == dtype
        ours, expected = batch["depth"].transpose(0, 2, 3, 1), values[batch["mask"]]
        # A centre on the very edge of a pixel may fall either way for another dtype.
        assert np.isclose(ours, expected, equal_nan=True).mean() > 0.995, move
        assert np.isin(ours[ours > 0], depth).all(), move


def test_no_other_step_touches_a_dense_field(tmp_path):
    data = with_depth(
        tmp_path, np.full((HEIGHT, WIDTH, 1), 5, "float32") + NUMBERS[..., None].astype("f4")
    )
    steps = [
        T.ColorJitter(0.9, 0.9, 0.9, 0.3),
        T.GaussianNoise(),
        T.Blur(p=1),
        T.RandomInvert(1),
        T.Grayscale(3),
    ]
    steps += [
        T.RandomBrightnessContrast(p=1),
        *presets.imagenet(dtype="float16")[2:],
        T.RandomErasing(1),
    ]
    depth = first(data, steps)["depth"]
    assert depth.dtype == "float32"
    assert np.array_equal(depth[0, 0], NUMBERS + 5)
    with pytest.raises(ValueError, match="dense fields cannot be blended"):
        first(data, [T.MixUp()], fields=["image", "depth"])


def test_a_map_has_a_dense_field_with_its_channels_last(tmp_path):
    data = with_depth(tmp_path, np.dstack([NUMBERS, -NUMBERS]).astype("int16"))
    mapped = first(data, [], map=lambda sample, rng: {"depth": sample["depth"][..., ::-1]})
    assert np.array_equal(mapped["depth"], first(data, [])["depth"][:, ::-1])


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    large = smooth_image(HEIGHT, WIDTH).repeat(3, 0).repeat(3, 1)
    schema = {"image": fields.Image(), "target": fields.Image()}
    return write(
        tmp_path_factory.mktemp("pair"), [{"image": large[::3, ::3], "target": large}], schema
    )


def test_a_pair_is_cropped_flipped_and_turned_exactly_alike(pair):
    steps = [
        T.RandomCrop(24, 4),
        T.RandomHorizontalFlip(),
        T.RandomRotate90(),
        T.RandomErasing(1),
        T.MixBatch(0, 1),
    ]
    batch = first(pair, steps)
    assert batch["target"].shape == (2, 3, 72, 72)
    assert np.array_equal(batch["image"].repeat(3, 2).repeat(3, 3), batch["target"])


@pytest.mark.parametrize("move", MOVES, ids=lambda move: type(move).__name__)
def test_a_pair_stays_aligned_through_any_geometry(pair, move):
    batch = first(pair, [move, *PAD])
    small = torch.nn.functional.avg_pool2d(torch.from_numpy(batch["target"]).float(), 3).numpy()
    assert np.median(np.abs(small - batch["image"])) < 1.5


def test_a_pair_that_cannot_stay_aligned_is_refused(pair):
    with pytest.raises(dlcache.Error, match="list the smallest first"):
        first(pair, [T.RandomCrop(8)], fields=["target", "image"])
    with pytest.raises(dlcache.Error, match="symmetric"):
        first(pair, [T.Pad(2, padding_mode="reflect")])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "int32"])
def test_a_mask_can_arrive_as_int64(tmp_path, dtype):
    limits = np.iinfo(dtype)
    mask = np.random.default_rng(0).integers(limits.min, limits.max, (HEIGHT, WIDTH), dtype)
    sample = {"image": smooth_image(HEIGHT, WIDTH), "mask": mask}
    data = write(tmp_path, [sample], {"image": fields.Image(), "mask": fields.Mask(dtype)})
    cast = T.ToDtype(
        {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}, True
    )
    assert cast == T.ToDtype("float32", True, mask_dtype="int64")
    crop = T.RandomResizedCrop((31, 33))
    wide = first(data, [crop, cast])["mask"]
    assert wide.dtype == "int64"
    assert np.array_equal(wide, first(data, [crop])["mask"])


@pytest.mark.parametrize("train", [True, False])
def test_the_segmentation_preset_feeds_cross_entropy(tmp_path, train):
    samples = [
        {"image": smooth_image(20, 30 + i), "mask": np.ones((20, 30 + i), int)} for i in (0, 9)
    ]
    steps = presets.segmentation(48, train, base_size=20)
    batch = dlcache.torch.DataLoader(write(tmp_path, samples), 2, transforms=steps, seed=0).peek()
    assert batch["mask"].unique().tolist() == [1, 255]
    loss = torch.nn.functional.cross_entropy(0 * batch["image"], batch["mask"], ignore_index=255)
    assert loss.item() == pytest.approx(np.log(3))
