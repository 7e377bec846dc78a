"""`dlcache.build` with a dataset or an iterable as its source."""

import collections
import gc
import json
import os
import random
import signal
import zipfile
from pathlib import Path

import albumentations
import numpy as np
import pytest
import torch
from compiling import column, encode, noise, pillow_pixels, run, run_json, write_files
from PIL import Image
from rebuilding import mask, picture
from torchvision import tv_tensors
from torchvision.datasets import CocoDetection, ImageFolder, wrap_dataset_for_transforms_v2
from torchvision.transforms import v2

import dlcache
from dlcache import fields

PIXELS = np.asarray(noise())
LABELS = PIXELS[..., 0] % 3
BANDS = np.tile(PIXELS[:, :9], 7)


class Computed(torch.utils.data.Dataset):
    def __init__(self, make, length=40):
        self.make, self.length = make, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(index)


def build(source, cache, **options):
    return dlcache.build(source, cache, quiet=True, **options)


def kinds(cache):
    return {name: field.kind for name, field in dlcache.Dataset(cache).fields.items()}


@pytest.fixture
def folder(source):
    return write_files(source, [f"{name}/{n}.png" for name in ("cat", "dog") for n in range(3)])


@pytest.mark.parametrize("loader", [Image.open, str, lambda path: Path(path).read_bytes()])
@pytest.mark.parametrize("options", [{}, {"short_side": 5, "codec": "packed", "channels": "gray"}])
def test_an_image_folder_gives_the_pixels_and_classes_of_its_folder(
    tmp_path, folder, cache, loader, options
):
    build(folder, tmp_path / "wanted", **options)
    report = build(ImageFolder(folder, loader=loader), cache, **options)
    assert (kinds(cache), report["classes"]) == (
        {"image": "image", "label": "label"},
        ["cat", "dog"],
    )
    assert report["build"]["counts"]["classes"] == [3, 3]
    for found, wanted in zip(
        dlcache.Dataset(cache), dlcache.Dataset(tmp_path / "wanted"), strict=True
    ):
        assert np.array_equal(found["image"], wanted["image"])
        assert found["label"] == wanted["label"]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (PIXELS, PIXELS),
        (PIXELS[:, ::-1], PIXELS[:, ::-1]),
        (PIXELS[..., 0], PIXELS[..., :1]),
        (PIXELS.astype(">u2"), PIXELS.astype(np.uint16)),
        (PIXELS.transpose(2, 0, 1), PIXELS),
        (np.tile(PIXELS, 2), np.tile(PIXELS, 2)),
        (BANDS, BANDS),
        (torch.tensor(BANDS).permute(2, 0, 1), BANDS),
        (v2.functional.to_image(noise()), PIXELS),
        (torch.tensor(PIXELS), PIXELS),
        (torch.tensor(PIXELS).permute(2, 0, 1) / 256, PIXELS.astype(np.float32) / 256),
        (torch.tensor(PIXELS[:3, :3]).permute(2, 0, 1), PIXELS[:3, :3]),
        ({"bytes": picture(0), "path": None}, PIXELS),
        (encode(noise(), orientation=6), pillow_pixels(encode(noise(), orientation=6))),
        *[
            (noise(mode=mode), np.asarray(noise(mode=mode).convert("RGB")))
            for mode in ("1", "L", "P", "RGBA", "CMYK")
        ],
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_form_of_image_is_stored_upright_with_its_channels_last(cache, value, stored):
    build([(value, 1)], cache)
    image = dlcache.Dataset(cache)[0]["image"]
    assert (image.dtype, image.tolist()) == (stored.dtype, stored.tolist())


def test_the_schema_is_inferred_and_printed(cache, capfd):
    def make(i):
        numbers = {
            "label": torch.tensor(i),
            "weight": i / 4,
            "index": i,
            "tokens": list(range(i % 3)),
        }
        texts = {
            "caption": f"사진 {i}",
            "raw": b"\0" * i,
            "tags": ["a", "b"],
            "note": None if i % 2 else "x",
        }
        return {"mask": mask(i), "photo": picture(i), **numbers, **texts}

    dlcache.build(Computed(make), cache)
    assert (
        '"photo": image, "mask": mask uint8 (None, None), "label": label' in capfd.readouterr().err
    )
    sample = dlcache.Dataset(cache)[5]
    assert np.array_equal(sample.pop("photo"), pillow_pixels(picture(5)))
    assert np.array_equal(sample.pop("mask"), pillow_pixels(mask(5), "L")[..., 0])
    assert {name: np.asarray(value, object).tolist() for name, value in sample.items()} == {
        "label": 5, "weight": 1.25, "index_": 5, "tokens": [0, 1], "caption": "사진 5",
        "raw": b"\0" * 5, "tags": '["a", "b"]', "note": "",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (noise(), {"image": "image"}),
        ((noise(), 0.5), {"image": "image", "label": "target"}),
        ((noise(), torch.tensor([0.0, 1.0])), {"image": "image", "label": "target"}),
        ((noise(), "a cat"), {"image": "image", "text": "text"}),
        ((noise(), 1, __file__[:-2] + "png"), {"image": "image", "label": "label", "text": "text"}),
        ((noise(), noise(mode="P")), {"image": "image", "mask": "mask"}),
        ((PIXELS, torch.zeros(1, 9, 13, dtype=torch.long)), {"image": "image", "mask": "mask"}),
        ((noise(), noise(26, 18)), {"image": "image", "image_1": "image"}),
        ((picture(0), np.ones((2, 5))), {"image": "image", "label": "array"}),
        (
            {"image": picture(0), "embedding": np.ones((77, 768))},
            {"image": "image", "embedding": "array"},
        ),
        ({"target": LABELS, "input": PIXELS}, {"input": "image", "target": "mask"}),
        ({"keypoints": np.ones((2, 17, 3)), "x": PIXELS}, {"x": "image", "keypoints": "keypoints"}),
        ((PIXELS, torch.tensor(LABELS[None] > 0).float()), {"image": "image", "mask": "mask"}),
        ((noise(mode="L"), noise(mode="L", seed=1)), {"image": "image", "image_1": "image"}),
        ({"image": noise(), "mask_name": "a.png"}, {"image": "image", "mask_name": "text"}),
        ((np.zeros((2, 50), np.float32), 1), {"input": "array", "label": "label"}),
        (collections.namedtuple("Pair", "x y")(noise(), 1), {"x": "image", "y": "label"}),
    ],
)
def test_the_values_of_a_tuple_get_the_usual_names(cache, sample, expected):
    build([sample], cache)
    assert kinds(cache) == expected


def test_masks_boxes_and_keypoints_follow_the_resize_as_in_torchvision(cache):
    boxes = tv_tensors.BoundingBoxes(
        [[2.0, 1, 6, 4], [0, 0, 13, 9]], format="XYWH", canvas_size=(9, 13)
    )
    values = tv_tensors.Mask(torch.tensor(PIXELS[..., 0]))
    points = torch.tensor([[[4.0, 3, 2]], [[1, 1, 0]]])
    target = {"boxes": boxes, "labels": torch.tensor([3, 4]), "keypoints": points, "mask": values}
    build([(noise(), target)], cache, size="26x27")
    sample = dlcache.Dataset(cache)[0]
    steps = v2.Compose([v2.ConvertBoundingBoxFormat("XYXY"), v2.Resize((27, 26))])
    assert sample["boxes"].tolist() == steps(boxes).tolist()
    assert np.array_equal(
        sample["mask"], Image.fromarray(values.numpy()).resize((26, 27), Image.NEAREST)
    )
    assert sample["keypoints"].tolist() == [[[8, 9, 2]], [[2, 3, 0]]]
    assert dlcache.Dataset(cache).fields["labels"] == fields.Label(per_instance=True, codec="raw")


def test_plain_boxes_need_their_format_and_are_checked_against_it(cache):
    def make(i):
        return noise(), [{"bbox": [8, 4, 4, 2], "category_id": 1}] * (i % 3)

    with pytest.raises(ValueError, match="pass box_format='xywh'"):
        build(Computed(make), cache)
    with pytest.raises(dlcache.Error, match="Check that its format is really xyxy"):
        build(Computed(make), cache, box_format="xyxy")
    for box_format, corners in [("xywh", [8, 4, 12, 6]), ("cxcywh", [6, 3, 10, 5])]:
        build(Computed(make), cache, box_format=box_format)
        assert [dlcache.Dataset(cache)[i]["bbox"].tolist() for i in (0, 1)] == [[], [corners]]
    fractions = [{"image": noise(20, 10), "boxes": [[0.5, 0.5, 0.5, 0.2]]}]
    with pytest.raises(dlcache.Error, match="fractions of the image"):
        build(fractions, cache, box_format="cxcywh", overwrite=True)
    build(fractions, cache, box_format="relative-cxcywh", overwrite=True)
    assert dlcache.Dataset(cache)[0]["boxes"].tolist() == [[5, 4, 15, 6]]


@pytest.mark.parametrize(
    "target",
    [
        {"landmarks": np.ones((5, 2))},
        {"x": 3, "y": 4},
        {"annotation": {"object": [{"name": "cat", "bndbox": {"xmin": "3"}}]}},
        {"mask": np.zeros((5, 9, 13), int)},
        np.array([[2, 3, 8, 7]]),
        np.array([[2.5, 3.5]]),
    ],
)
def test_coordinates_of_unknown_form_are_never_left_behind_by_a_resize(cache, target):
    with pytest.raises(dlcache.Error, match="seems to contain coordinates"):
        build([(noise(), target)], cache, short_side=4, on_error="skip")
    assert build([(noise(), target)], cache)["samples"] == 1


def test_an_image_and_its_mask_may_each_be_a_path(source, cache):
    write_files(source, {"a.png": picture(0), "b.png": encode(Image.fromarray(LABELS))})
    for sample in [(str(source / "a.png"), LABELS), (noise(), source / "b.png")]:
        build([sample], cache)
        stored = dlcache.Dataset(cache)[0]
        assert (stored["image"].tolist(), stored["mask"].tolist()) == (
            PIXELS.tolist(),
            LABELS.tolist(),
        )


@pytest.mark.parametrize("values", [LABELS / 255, LABELS[..., None] * np.uint8([9, 0, 7])])
def test_a_mask_of_fractions_or_colours_is_never_blended(cache, values):
    with pytest.raises(ValueError, match="Return class numbers instead"):
        build([(noise(), values)], cache, short_side=4)


def test_what_the_first_samples_do_not_show_is_stored_rightly_or_refused(cache):
    build(Computed(lambda i: {"image": PIXELS, "text": "a dog" if i == 1 else None}), cache)
    assert dlcache.Dataset(cache)[1]["text"] == "a dog"
    with pytest.raises(dlcache.Error, match="None for each axis whose length varies"):
        build(
            Computed(lambda i: {"image": PIXELS, "ids": [7] * (2 + (i == 1))}),
            cache,
            on_error="skip",
        )


def test_a_detection_datasets_own_classes_are_not_taken_for_its_boxes(cache):
    data = Computed(lambda i: (noise(), torch.tensor([[1, 2, 3, 4]]), torch.tensor([2])), 2)
    data.classes = ["cat", "dog"]
    assert build(data, cache, box_format="xyxy")["classes"] == []
    assert kinds(cache) == {"image": "image", "boxes": "boxes", "label": "label"}


def test_torchvisions_wrapped_coco_may_lack_the_keys_of_an_image_without_boxes(source, cache):
    images = [{"id": number, "file_name": "a.png"} for number in (1, 2)]
    box = {"id": 1, "image_id": 2, "category_id": 7, "bbox": [1, 2, 3, 4]}
    write_files(
        source,
        {
            "a.png": picture(0),
            "a.json": json.dumps({"images": images, "annotations": [box]}).encode(),
        },
    )
    coco = CocoDetection(source, source / "a.json")
    build(wrap_dataset_for_transforms_v2(coco, target_keys=["boxes", "labels"]), cache)
    assert [(s["boxes"].tolist(), s["labels"].tolist()) for s in dlcache.Dataset(cache)] == [
        ([], []),
        ([[1, 2, 4, 6]], [7]),
    ]


def test_workers_leave_the_callers_garbage_alone(tmp_path, cache):
    class Garbage:
        def __del__(self):
            (tmp_path / f"{os.getpid()}.pid").touch()

    def make(i):
        gc.collect()
        return picture(i)

    gc.disable()
    try:
        cycle = Garbage()
        cycle.itself = cycle
        del cycle
        build(Computed(make, 2), cache)
    finally:
        gc.enable()
    gc.collect()
    assert [path.stem for path in tmp_path.glob("*.pid")] == [str(os.getpid())]


def test_a_schema_chooses_the_fields_and_their_types(cache):
    schema = {
        "scan": fields.Image(channels=1),
        "kind": fields.Label(),
        "age": fields.Array("int16", codec="zstd"),
    }
    build(
        [(picture(0), "dog", {"age": 3, "unused": object()})],
        cache,
        schema=schema,
        classes=["cat", "dog"],
    )
    sample = dlcache.Dataset(cache)[0]
    assert np.array_equal(sample["scan"], pillow_pixels(picture(0), "L"))
    assert (sample["kind"], sample["age"].dtype, list(sample)) == (1, np.int16, list(schema))
    with pytest.raises(ValueError, match="match one value of its tuple"):
        build([(picture(0), 1)], cache, schema=schema)


def test_a_large_row_source_is_streamed(cache):
    pixels = np.random.default_rng(0).integers(0, 9, (2100, 2100, 2), np.uint16)
    rows = dlcache.RowSource(pixels.shape, lambda start, stop: pixels[start:stop])
    build([{"image": rows}], cache, codec="zstd")
    assert np.array_equal(dlcache.Dataset(cache)[0]["image"], pixels)
    with pytest.raises(dlcache.Error, match="cannot be resized or converted"):
        build([{"image": rows}], cache, short_side=64)


def test_a_dict_of_datasets_gives_the_splits(folder, cache):
    train, val = torch.utils.data.random_split(ImageFolder(folder), [4, 2])
    report = build({"train": train, "validation": val}, cache)
    assert (report["splits"], report["classes"]) == ({"train": 4, "val": 2}, ["cat", "dog"])


def test_samples_are_read_in_several_other_processes(tmp_path, cache):
    def make(i):
        (tmp_path / f"{os.getpid()}.pid").touch()
        return picture(i), i

    first = build(Computed(make, 300), cache, num_workers=3)
    readers = {int(path.stem) for path in tmp_path.glob("*.pid")}
    assert len(readers) > 2
    assert os.getpid() not in readers
    assert build(Computed(make, 300), tmp_path / "here", num_workers=0)["id"] == first["id"]
    assert dlcache.Dataset(cache).column("label").tolist() == list(range(300))


def test_workers_do_not_move_each_others_place_in_an_open_file(tmp_path, cache):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for i in range(1000):
            archive.writestr(str(i), picture(i % 7))
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert (
            build(Computed(lambda i: archive.read(str(i)), 1000), cache, jobs=4)["samples"] == 1000
        )


@pytest.mark.parametrize(
    "step",
    [
        v2.RandomHorizontalFlip(),
        v2.RandomCrop(8),
        v2.RandomGrayscale(0.02),
        lambda image: image.rotate(90) if random.random() < 0.02 else image,
        lambda image, flip=albumentations.HorizontalFlip(): flip(image=np.asarray(image))["image"],  # noqa: B008
    ],
)
def test_a_dataset_that_augments_is_refused(folder, cache, step):
    with pytest.raises(dlcache.Error, match="freeze one random result"):
        build(ImageFolder(folder, step), cache, on_error="skip")
    assert not cache.exists()


def test_augmentation_that_the_first_samples_do_not_show_is_noticed_on_the_way(cache):
    def make(i):
        return noise(seed=random.getrandbits(30) if 90 < i < 98 else 0)

    with pytest.raises(dlcache.Error, match="sample 96 of the dataset changes"):
        build(Computed(make, 300), cache, on_error="skip")


def test_a_dataset_that_seeds_itself_is_accepted(folder, cache):
    assert build(ImageFolder(folder, v2.Resize(4)), cache)["samples"] == 6
    assert build(Computed(lambda i: noise(seed=i)), cache, overwrite=True)["samples"] == 40


def test_bad_samples_are_all_named_and_can_be_skipped(cache):
    def make(i):
        return {
            3: lambda: 1 / 0,
            4: lambda: (b"<html>", 0),
            6: lambda: (picture(0), -7),
            8: lambda: (picture(0), 0, 0),
        }.get(i, lambda: (picture(i), i))()

    with pytest.raises(
        dlcache.Error, match=r'(?s)4 of 40 samples.*ZeroDivisionError.*on_error="skip"\)'
    ):
        build(Computed(make), cache)
    report = build(Computed(make), cache, on_error="skip")
    assert [file["key"] for file in report["build"]["skipped"]] == ["3", "4", "6", "8"]
    assert (report["samples"], report["work"]["images_decoded"] < 36) == (
        36,
        report["work"]["images_reused"] > 0,
    )


def test_a_dataset_that_always_fails_shows_its_traceback(cache):
    with pytest.raises(dlcache.Error, match=r"(?s)Traceback.*KeyError"):
        build(Computed(lambda i: {}[i]), cache)


@pytest.mark.parametrize(
    "end", [lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: bytes(1 << 60)]
)
def test_a_worker_that_dies_or_lacks_memory_is_never_skipped(cache, end):
    with pytest.raises(dlcache.Error, match=r"exited unexpectedly|MemoryError"):
        build(Computed(lambda i: end() if i == 30 else picture(i)), cache, on_error="skip")
    assert not (cache / "manifest.json").exists()


def test_images_that_differ_in_form_are_refused_with_the_call_that_converts_them(cache):
    data = [PIXELS, PIXELS[..., 0]]
    with pytest.raises(dlcache.Error, match=r'dlcache.build\(SOURCE, .*channels="rgb"'):
        build(data, cache)
    build(data, cache, channels="rgb")
    assert np.array_equal(dlcache.Dataset(cache)[1]["image"], PIXELS[..., [0, 0, 0]])


def test_a_rebuild_decodes_only_the_images_that_changed_and_takes_new_labels(tmp_path, cache):
    data = [(picture(i), mask(i), i) for i in range(9)]
    build(data, cache)
    assert build(data, cache)["work"]["unchanged"]
    data[2], data[4] = (picture(2), mask(2), 50), (picture(77), mask(4), 4)
    report = build(data, cache)
    assert (report["work"]["images_decoded"], report["id"]) == (
        1,
        build(data, tmp_path / "new")["id"],
    )


def test_a_stopped_build_goes_on_from_its_finished_shards(tmp_path, cache):
    def samples(stop):
        for i in range(700):
            if i == stop:
                raise KeyboardInterrupt
            yield picture(i), i

    options = {
        "size": "1024x1024",
        "codec": "zstd",
        "interpolation": "nearest-exact",
        "channels": "gray",
    }
    with pytest.raises(KeyboardInterrupt):
        build(samples(690), cache, jobs=1, **options)
    assert not (cache / "manifest.json").exists()
    report = build(samples(None), cache, **options)
    assert 0 < report["work"]["images_reused"] < report["samples"] == 700


def test_an_iterable_may_reuse_its_array_and_is_never_cut_short(cache):
    def samples(count, fails=False):
        pixels = np.zeros((4, 5, 3), np.uint8)
        for i in range(count):
            pixels[:] = i
            yield {"image": pixels, "label": i}
        if fails:
            raise OSError("the stream broke")

    with pytest.raises(OSError, match="the stream broke"):
        build(samples(50, fails=True), cache, on_error="skip")
    with pytest.raises(dlcache.Error, match="no samples"):
        build(samples(0), cache)
    build(samples(200), cache)
    assert [int(image.max()) for image in column(cache).values()] == list(range(200))


class Stream(torch.utils.data.IterableDataset):
    transform = None

    def __iter__(self):
        return ((picture(i), i) for i in range(30))


@pytest.mark.parametrize("data", [Stream(), Computed(lambda i: (picture(i), i), 30)])
def test_parts_merge_into_the_whole(cache, data):
    for part in range(3):
        build(data, cache, part=(part, 3))
    dlcache.merge(cache, quiet=True)
    assert dlcache.Dataset(cache).column("label").tolist() == list(range(30))


def test_parts_that_saw_different_samples_do_not_merge(cache):
    for part in range(2):
        build(Computed(lambda i, part=part: (picture(i + part), 0)), cache, part=(part, 2))
    with pytest.raises(dlcache.Error, match="bring the parts up to date"):
        dlcache.merge(cache, quiet=True)


def test_a_dry_run_estimates_a_dataset(cache):
    report = build(Computed(lambda i: noise(100, 100, seed=i)), cache, dry_run=True)
    assert (report["codecs"]["raw"]["bytes"], cache.exists()) == (
        pytest.approx(40 * 30_000, rel=0.02),
        False,
    )


def test_another_datasets_cache_is_not_replaced_unasked(folder, cache):
    build(ImageFolder(folder), cache)
    with pytest.raises(dlcache.Error, match=r"was not changed.*overwrite=True\)"):
        build([picture(0)], cache)
    assert run_json("verify", cache)["samples"] == 6
    assert "build it again from Python" in run("verify", cache, "--source").stderr


def test_what_cannot_be_a_source_is_refused_by_name(folder, cache):
    augmented = Stream()
    augmented.transform = v2.RandomCrop(4)
    for source, options, cause in [
        (torch.utils.data.DataLoader(Stream()), {}, "yields batches"),
        (7, {}, "must be a path"),
        ([(picture(0), object())], {}, "cannot store a value of type object"),
        (iter([picture(0)]), {"part": (0, 2)}, "number of samples"),
        ([picture(0)], {"fps": 2}, "applies only to --format video"),
        (folder, {"classes": ["a"]}, "the source is a path"),
        (augmented, {}, "includes RandomCrop"),
    ]:
        with pytest.raises((TypeError, ValueError, dlcache.Error), match=cause):
            build(source, cache, **options)
