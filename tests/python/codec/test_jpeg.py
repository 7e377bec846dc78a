"""The jpeg codec, from the Writer to batches."""

import io

import numpy as np
import pytest
import reference_reader
from PIL import Image
from samples import contents, image_dataset, noise

import dlcache
from dlcache import fields
from dlcache import transforms as T


def through_pillow(pixels, quality=90):
    file = io.BytesIO()
    plain = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    Image.fromarray(plain).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file)).reshape(pixels.shape)


def write(path, pixels, **options):
    schema = {"image": fields.Image(channels=pixels.shape[2])}
    with dlcache.Writer(path, schema, codec="jpeg", **options) as out:
        out.add({"image": pixels})
    return dlcache.Dataset(path)


@pytest.mark.parametrize("quality", [None, 1, 50, 100])
@pytest.mark.parametrize("shape", [(1, 1, 3), (37, 53, 3), (256, 341, 3), (700, 1100, 1)])
def test_the_pixels_are_those_of_a_jpeg_by_pillow(tmp_path, shape, quality):
    pixels = noise(np.random.default_rng(0), shape)
    data = write(tmp_path, pixels, quality=quality)
    assert np.array_equal(data[0]["image"], through_pillow(pixels, quality or 90))
    assert (data.fields["image"].codec, data.fields["image"].quality) == ("jpeg", quality or 90)


def test_tiles_differ_from_one_jpeg_only_beside_their_edges(tmp_path):
    pixels = noise(np.random.default_rng(0), (700, 1100, 3))
    rows, columns = np.nonzero(
        np.any(write(tmp_path, pixels)[0]["image"] != through_pillow(pixels), 2)
    )
    assert 0 < len(rows) < 0.04 * 700 * 1100
    assert np.all(np.isin(rows % 16, (0, 15)) | np.isin(columns % 16, (0, 15)))


@pytest.mark.parametrize("shape", [(600, 1030, 3), (530, 70, 1), (3, 70_000, 3), (70_000, 2, 1)])
def test_a_region_is_that_part_of_what_the_specification_decodes(tmp_path, shape):
    rng = np.random.default_rng(0)
    data = write(tmp_path, noise(rng, shape))
    [(_, values)] = reference_reader.read_samples(tmp_path)
    assert np.array_equal(data[0]["image"], values["image"])
    for _ in range(40):
        region = tuple(slice(*sorted(rng.choice(n + 1, 2, replace=False).tolist())) for n in shape)
        assert np.array_equal(data.read(0, "image", region=region), values["image"][region]), region


@pytest.mark.parametrize(
    "steps",
    [[T.RandomResizedCrop(48), T.RandomHorizontalFlip()], [T.RandomRotation(30), T.RandomCrop(33)]],
)
def test_batches_are_those_of_a_raw_cache_of_the_decoded_images(tmp_path, steps):
    rng = np.random.default_rng(0)
    images = [noise(rng, (*rng.integers(40, 600, 2), 3)) for _ in range(12)]
    lossy = image_dataset(tmp_path / "jpeg", images, codec="jpeg")
    raw = image_dataset(tmp_path / "raw", [lossy[i]["image"] for i in range(12)])
    ours, expected = (dlcache.Loader(data, 4, seed=1, transforms=steps) for data in (lossy, raw))
    assert contents(ours) == contents(expected)


def stored_codecs(path, schema, **options):
    dlcache.Writer(path, schema, **options).close()
    return [(field.codec, field.quality) for field in dlcache.Dataset(path, None).fields.values()]


def test_only_images_are_lossy(tmp_path):
    kinds = [fields.Image(), fields.Mask(), fields.Array("uint8"), fields.Bytes(), fields.Label()]
    schema = dict(zip("abcde", kinds, strict=True)) | {"f": fields.Image("uint16", codec="raw")}
    assert stored_codecs(tmp_path, schema, codec="jpeg", quality=70) == [
        ("jpeg", 70),
        *[("zstd", None)] * 3,
        *[("raw", None)] * 2,
    ]


def test_a_field_can_name_its_own_codec_and_quality(tmp_path):
    schema = {
        "a": fields.Image(codec="jpeg"),
        "b": fields.Image(codec="jpeg", quality=30),
        "c": fields.Mask(),
    }
    assert stored_codecs(tmp_path, schema, quality=70) == [
        ("jpeg", 70),
        ("jpeg", 30),
        ("raw", None),
    ]


@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        (fields.Image("uint16"), {"codec": "jpeg"}, '"a".* only uint8 images with 1 or 3 channels'),
        (fields.Image(channels=4), {"codec": "jpeg"}, '"a".* Use the zstd codec'),
        (fields.Image(), {"codec": "jpeg", "quality": 0}, "from 1 to 100, not 0"),
        (fields.Image(), {"codec": "jpeg", "quality": 101}, "from 1 to 100, not 101"),
        (fields.Image(), {"codec": "zstd", "quality": 90}, "applies only to the jpeg codec"),
    ],
)
def test_what_jpeg_cannot_do_is_refused_before_anything_is_written(
    tmp_path, field, options, message
):
    with pytest.raises(ValueError, match=message):
        dlcache.Writer(tmp_path / "cache", {"a": field}, **options)
    assert not (tmp_path / "cache").exists()


def test_a_field_that_jpeg_cannot_hold_is_refused():
    for kind in (fields.Mask, fields.Bytes, fields.Boxes):
        with pytest.raises(ValueError, match="only uint8 images"):
            kind(codec="jpeg")
    with pytest.raises(ValueError, match="applies only to the jpeg codec"):
        fields.Image(quality=80)


def test_a_damaged_chunk_is_an_error_even_below_the_crop(tmp_path):
    write(tmp_path, noise(np.random.default_rng(0), (200, 200, 3)))
    [shard] = tmp_path.glob("shards/*.pixels")
    content = bytearray(shard.read_bytes())
    content[len(content) * 3 // 4] ^= 1
    shard.unlink()
    shard.write_bytes(content)
    with pytest.raises(dlcache.Error, match=shard.name):
        dlcache.Dataset(tmp_path).read(0, "image", region=(slice(0, 8), slice(0, 8)))
