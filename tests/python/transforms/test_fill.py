"""What padding and warps put into images and masks, against torchvision."""

import dataclasses
import pickle

import numpy as np
import PIL.Image
import pytest
import torch
from programs import run
from samples import image_dataset
from scenes import labelled_sample, one, write
from torchvision import tv_tensors
from torchvision.transforms import v2

import dlcache
from dlcache import presets
from dlcache import transforms as T

Image, Mask = tv_tensors.Image, tv_tensors.Mask

# Each of these brings in some fill on a picture of 20 x 20.
FILLING = {
    T.Pad: {"padding": 2},
    T.PadIfNeeded: {"size": 30},
    T.RandomCrop: {"size": 24, "padding": 2},
    T.RandomKeypointCrop: {"size": 30},
    T.LetterBox: {"size": (20, 30)},
    T.RandomAffine: {"degrees": (45, 45)},
    T.RandomRotation: {"degrees": (45, 45)},
    T.RandomPerspective: {"distortion_scale": 0.9, "p": 1},
    T.RandAugment: {"num_ops": 10},
    T.Mosaic: {"size": 40},
    T.FixedSizeCrop: {"size": 30},
    T.RandomZoomOut: {"side_range": (2, 3), "p": 1},
    T.ElasticTransform: {"alpha": 300},
    T.GridDistortion: {"distort_limit": (0.5, 0.5), "normalized": False, "p": 1},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The mask has only the classes 10 to 19."""
    sample = labelled_sample(20, 20)
    sample["mask"] = 10 + sample["mask"] % 10
    return write(tmp_path_factory.mktemp("fill"), [sample], metadata={"flip_index": [0, 2, 1]})


def added_classes(sample):
    return set(np.unique(sample["mask"]).tolist()) - set(range(10, 20))


def test_every_transform_with_a_fill_is_tried_here():
    kinds = [getattr(T, name) for name in T.__all__]
    # The policies share RandAugment's warps, and the other two have tests of their own.
    policies = {T.TrivialAugmentWide, T.AutoAugment, T.TimmAutoAugment, T.TimmRandAugment}
    elsewhere = policies | {T.PadBatch, T.CropToBox}
    assert set(FILLING) | elsewhere == {
        kind for kind in kinds if "fill" in kind.__dataclass_fields__
    }


@pytest.mark.parametrize("kind", FILLING)
def test_a_fill_without_a_mask_fill_is_refused_if_a_mask_is_loaded(data, kind):
    for fill in 255, (0, 0, 9), {"others": (1, 2, 3)}:
        step = kind(**FILLING[kind], fill=fill)
        with pytest.raises(ValueError, match=rf'{kind.__name__}: .*"mask" is loaded.*mask_fill'):
            dlcache.Loader(data, transforms=[T.RandomApply([step])])
        assert "image" in one(data, step, fields=["image", "keypoints"], matrix=False)


@pytest.mark.parametrize("kind", FILLING)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 0),
        ({"fill": 0}, 0),
        ({"fill": 255, "mask_fill": 0}, 0),
        ({"mask_fill": 255}, 255),
        ({"fill": {Image: 114, Mask: 255}}, 255),
        ({"fill": {"others": 114}, "mask_fill": 255}, 255),
    ],
)
def test_masks_get_their_own_fill(data, kind, options, expected):
    assert added_classes(one(data, kind(**FILLING[kind], **options), matrix=False)) == {expected}


@pytest.mark.parametrize(
    "fill",
    [
        {Image: (1, 128, 255), Mask: 255},
        {Image: 127, "others": 3},
        {Mask: 255, "others": 40},
        {Mask: 255, "others": (1, 2, 3)},
        {Image: 127},
        {Mask: 255},
        {"others": 255},
        {Image: None, Mask: 7.0, tv_tensors.BoundingBoxes: 0},
        {},
        None,
    ],
)
@pytest.mark.parametrize(
    "make",
    [
        lambda m, fill: m.Pad((1, 2, 3, 4), fill=fill),
        lambda m, fill: m.RandomCrop(24, padding=2, fill=fill),
        lambda m, fill: m.RandomRotation((30, 30), fill=fill),
        lambda m, fill: m.RandomAffine((30, 30), fill=fill),
    ],
    ids=["Pad", "RandomCrop", "RandomRotation", "RandomAffine"],
)
def test_a_dict_fills_as_in_torchvision(data, make, fill):
    stored = data[0]
    image, mask = make(v2, fill and dict(fill))(
        Image(stored["image"].transpose(2, 0, 1)), Mask(stored["mask"].astype("uint8"))
    )
    ours = one(data, make(T, fill))
    assert np.array_equal(ours["mask"], mask)
    assert np.array_equal(ours["image"], image.permute(1, 2, 0))


def test_a_dict_becomes_plain_parameters(data):
    step = T.Pad(2, {Image: 114, Mask: 255})
    assert step == T.Pad(2, 114, mask_fill=255) == pickle.loads(pickle.dumps(step))
    assert dataclasses.replace(step, padding=3) == T.Pad(3, 114, mask_fill=255)
    assert T.Pad(2, {PIL.Image.Image: 114, torch.Tensor: 114, Mask: 255}) == step
    assert T.LetterBox(8, fill={Mask: 255}) == T.LetterBox(8, mask_fill=255)
    config = dlcache.Loader(data, transforms=[step]).config()
    assert added_classes(dlcache.Loader.from_config(config).peek()) == {255}


def test_a_configuration_keeps_an_unset_mask_fill_unset(data):
    config = dlcache.Loader(data, transforms=[T.Pad(2, 255)], fields=["image"]).config()
    with pytest.raises(ValueError, match="mask_fill"):
        dlcache.Loader.from_config(config | {"fields": ["image", "mask"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill": {"mask": 255}}, "unsupported key 'mask'"),
        ({"fill": {tv_tensors.Video: 1}}, "unsupported key .*Video"),
        ({"fill": {Mask: 0.5}}, "masks must be one integer"),
        ({"fill": {Mask: (1, 2, 3)}}, "masks must be one integer"),
        ({"fill": {Image: 0, "others": 0.5}}, "must be one integer"),
        ({"fill": {Mask: 255}, "mask_fill": 0}, "only one of them"),
        ({"fill": {Image: 1, PIL.Image.Image: 2}}, "two values for images, 1 and 2"),
    ],
)
def test_an_unclear_dict_is_refused(options, message):
    with pytest.raises(ValueError, match=f"Pad: .*{message}"):
        T.Pad(2, **options)


@pytest.mark.parametrize("step", [T.Pad(2, 255, "edge"), T.RandomCrop(8, fill=255)])
def test_a_fill_that_is_never_used_needs_no_mask_fill(data, step):
    assert added_classes(one(data, step)) == set()


@pytest.mark.parametrize(
    "steps", [presets.yolo(64, mosaic=0, degrees=45, scale=0), presets.deeplabcut(64)]
)
def test_the_presets_pad_masks_with_zero(data, steps):
    assert added_classes(one(data, *steps)) == {0}


def test_a_dict_does_not_import_torch(tmp_path):
    program = """
        result = [T.Pad(2, {"others": 9}).mask_fill, "torch" in sys.modules]
    """
    assert run(program, tmp_path) == [9, False]


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 65535), ("float32", 1)])
def test_presets_pad_with_the_mean_in_images_of_any_dtype(tmp_path, dtype, white):
    data = image_dataset(tmp_path, [np.full((4, 40, 3), white, dtype)])
    padded = one(data, *presets.detection("lsj"))["image"]
    np.testing.assert_allclose(255 * padded[-1, 0], (123, 117, 104), atol=0.01)
    bordered = one(data, *presets.timm(32, False, crop_mode="border"))["image"]
    np.testing.assert_allclose(bordered[0, 0], 0, atol=0.01)
