"""`dlcache.info` and `dlcache.preview` are compared with the commands."""

import html.parser
import io
import json
import subprocess

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image
from samples import noise
from torchvision import transforms as tv

import dlcache
from dlcache import Loader, fields, views
from dlcache import transforms as T
from dlcache._command import EXECUTABLE
from dlcache._preview import Preview
from dlcache.torch import DataLoader

CLASSES = ["cat", '<b>"dog\x1b', "ant"]
NORMALIZE = [T.ToDtype("float32", scale=True), T.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.1])]


def write(path, classes):
    schema = {
        "image": fields.Image(),
        "mask": fields.Mask(),
        "depth": fields.Dense(),
        "label": fields.Label(),
        "boxes": fields.Boxes(),
        "categories": fields.Label(per_instance=True),
        "points": fields.Keypoints((None, 2)),
        "polygons": fields.Polygons(),
        "name": fields.Text(),
    }
    rng = np.random.default_rng(0)
    with dlcache.Writer(path, schema, classes=classes) as out:
        for i in range(6):
            size, n = (48, 64 + 8 * (i // 3)), i % 3
            sample = {
                "image": noise(rng, (*size, 3)),
                "mask": rng.integers(3, size=size),
                "depth": rng.random(size, np.float32),
                "label": i // 2,
                "boxes": np.array([[4, 8, 28, 32], [20, 16, 52, 44]])[:n],
                "categories": np.array([2, 0])[:n],
                "points": np.array([[[9, 9, 2], [20, 20, 2]], [[30, 30, 2], [40, 40, 0]]])[:n],
                "polygons": np.array([[5, 9, 0, 0], [25, 9, 0, 0], [9, 30, 0, 0]])[: 3 * n],
                "name": f"video {i // 3}",
            }
            out.add(sample, key=f"{i}.png")
    return dlcache.Dataset(path)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("shown"), CLASSES)


def command(*words):
    return subprocess.run([EXECUTABLE, *map(str, words)], check=True, capture_output=True).stdout


def tiles(sheet):
    pixels = np.array(Image.open(io.BytesIO(sheet.png)))
    return [pixels[i["y"] :, i["x"] :][: i["height"], : i["width"]] for i in sheet.images]


def captions(sheet):
    return [image["caption"] for image in sheet.images]


def tags_of(text):
    tags, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(text)
    return tags


def test_info_is_the_commands_json_and_prints_as_its_report(data):
    found = dlcache.info(data.path, stats=True)
    assert found == json.loads(command("info", data.path, "--stats", "--json"))
    assert f"{found}\n" == command("info", data.path, "--stats").decode()
    shown, _ = DisplayFormatter().format(found)
    assert shown["text/plain"] == str(found)
    assert [tag for tag, _ in tags_of(shown["text/html"])] == ["pre"]


def test_info_of_a_dataset_counts_its_own_samples(data, cache):
    joined = dlcache.concat([data[1:], write(cache, ["bee", "cat", "ant"])[:3]], renumber=["label"])
    found = dlcache.info(joined)
    assert (found["samples"], found["class_counts"]) == (8, [2, 2, 2, 2])
    assert found["caches"] == [dlcache.info(data.path), dlcache.info(cache)]
    assert '"cat" 2, "<b>\\"dog\\u001b" 2, "ant" 2, "bee" 2' in str(found)
    write(cache, list("abc"))
    assert dlcache.info(joined)["class_counts"] == [2, 2, 2, 2]
    assert "has been replaced or removed" in str(dlcache.info(joined))
    assert "24 samples, as a Windows view" in str(dlcache.info(views.Windows(data, (24, 40))))


def test_a_folder_and_a_dataset_give_the_commands_sheet(data, tmp_path):
    words = ["--count", 4, "--seed", 3, "--long-side", 90, "-o", tmp_path / "sheet.png", "--json"]
    expected = json.loads(command("preview", data.path, *words))["images"]
    for source in data.path, data:
        sheet = dlcache.preview(source, count=4, seed=3, long_side=90)
        sheet.save(tmp_path / "own.png")
        assert sheet.images == expected
        assert (tmp_path / "own.png").read_bytes() == (tmp_path / "sheet.png").read_bytes()
    shown, _ = DisplayFormatter().format(sheet)
    [(tag, attributes)] = tags_of(shown["text/html"])
    assert (tag, attributes["alt"]) == ("img", "; ".join(captions(sheet)))
    assert "image/png" in shown


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomResizedCrop(32), T.ConvertBoundingBoxFormat("CXCYWH", normalize=True), *NORMALIZE],
        [T.Resize((32, 64)), T.PadInstances(4), T.ConvertBoundingBoxFormat("XYWH")],
        [T.MultiView([[T.CenterCrop(32), *NORMALIZE], [T.Resize((16, 16)), T.Grayscale()]])],
    ],
)
def test_a_loaders_batch_is_drawn_as_the_command_draws_its_configuration(data, tmp_path, steps):
    loader = DataLoader(data, 6, True, seed=5, transforms=steps, memory_format="channels_last")
    (tmp_path / "loader.json").write_text(json.dumps(loader.config()))
    words = ["--config", tmp_path / "loader.json", "-o", tmp_path / "sheet.png", "--json"]
    listed = json.loads(command("preview", data.path, "--long-side", 64, *words))["images"]
    expected = Preview((tmp_path / "sheet.png").read_bytes(), listed)
    sheet = dlcache.preview(loader, long_side=64)
    order = np.argsort([image["index"] for image in sheet.images], kind="stable")
    assert np.array_equal([tiles(sheet)[i] for i in order], tiles(expected))
    assert list(dict.fromkeys(i["index"] for i in sheet.images)) == loader.peek()["index"].tolist()
    again = dlcache.preview(data.path, seed=5, long_side=64, transforms=steps)
    assert np.array_equal(tiles(again), tiles(expected))


def test_previewing_a_concatenation_leaves_its_loader_where_it_was(data, cache):
    joined = dlcache.concat([write(cache, ["bee", "cat", "ant"])[:1], data[:2]], renumber=["label"])
    options = {"seed": 0, "fields": ["image", "label"], "transforms": NORMALIZE}
    loader = Loader(joined, 3, **options, map=lambda s, _: s | {"image": s["image"][::-1]})
    sheet = dlcache.preview(loader, count=2, long_side=64)
    assert captions(sheet) == ["#0 bee", "#1 cat"]
    assert np.array_equal(tiles(sheet), [joined[i]["image"][::-1] for i in range(2)])
    assert next(iter(loader))["index"].tolist() == [0, 1, 2]


def upside_down(image):
    return image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def two_crops(image):
    return [upside_down(image), np.asarray(image)], 7


@pytest.mark.parametrize("options", [{"output": ("label",)}, {"collate_fn": len}])
def test_a_loader_with_python_steps_shows_what_they_made(data, options):
    steps = [tv.Lambda(upside_down), tv.ToTensor(), tv.Normalize([0.5] * 3, [0.2] * 3)]
    options = options | {"fields": ["image", "label"], "num_workers": 1}
    with DataLoader(data[1:3], 2, transforms=steps, **options) as loader:
        sheet = dlcache.preview(loader, long_side=64)
    assert captions(sheet) == ["#0 cat", f"#1 {CLASSES[1]}"]
    assert np.array_equal(tiles(sheet), [data[i]["image"][::-1] for i in (1, 2)])


@pytest.mark.parametrize(
    ("step", "options"),
    [
        (two_crops, {"collate_fn": len}),
        (lambda image: (np.asarray(upside_down(image)), tv.functional.to_tensor(image)), {}),
    ],
)
def test_each_picture_that_a_last_step_returns_is_shown(data, step, options):
    options = options | {"fields": ["image", "label"], "num_workers": 1}
    with DataLoader(data[:2], 2, transforms=[tv.Lambda(step)], **options) as loader:
        sheet = dlcache.preview(loader, count=1, long_side=64)
    assert captions(sheet) == ["#0 (view 0) cat", "#0 (view 1) cat"]
    assert np.array_equal(tiles(sheet), [data[0]["image"][::-1], data[0]["image"]])


def test_a_mixed_batch_has_the_shares_of_its_classes(data):
    steps = [T.Resize((8, 8)), T.MixBatch(label_smoothing=0.1)]
    loader = Loader(data[::5], 2, seed=0, fields=["image", "label"], transforms=steps)
    cat, _, ant = loader.peek()["label"][0]
    assert captions(dlcache.preview(loader))[0] == f"#0 cat {cat:.2g} + ant {ant:.2g}"


def test_a_clip_is_shown_frame_by_frame(data):
    sheet = dlcache.preview(Loader(views.Clips(data, 2, group="name"), 2), count=3, long_side=64)
    assert [caption[:12] for caption in captions(sheet)] == [
        "#0 (frame 0)",
        "#0 (frame 1)",
        "#1 (frame 0)",
    ]
    assert [image["key"] for image in sheet.images] == ["0.png", "1.png", "1.png"]
    stills = tiles(dlcache.preview(data[:2], long_side=64))
    assert np.array_equal(tiles(sheet), [stills[0], stills[1], stills[1]])


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda d: dlcache.preview(d, count=0), "count must be"),
        (lambda d: dlcache.preview(d[:0]), "no samples"),
        (lambda d: dlcache.preview(d, split="val"), "split applies only to a cache's folder"),
        (lambda d: dlcache.preview(Loader(d), seed=1), "seed and transforms do not apply"),
        (lambda d: dlcache.preview(Loader(d, fields=["label"])), "no image to show"),
        (lambda d: dlcache.info(d, stats=True), "whole cache"),
    ],
)
def test_a_mistake_is_named(data, act, message):
    with pytest.raises(ValueError, match=message):
        act(data)
