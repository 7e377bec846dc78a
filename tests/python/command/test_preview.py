import json
import resource

import numpy as np
import pytest
import yaml
from compiling import difference, run, run_json
from PIL import Image

import dlcache
from dlcache import fields, presets
from dlcache import transforms as T

SIDE = 100
BROWN = (120, 80, 40)
RED, GREEN, BLUE = (255, 60, 60), (40, 220, 80), (60, 130, 255)
FLIP = {"name": "RandomHorizontalFlip", "p": 1}
LABELLED = {
    "image": fields.Image(),
    "mask": fields.Mask(),
    "boxes": fields.Boxes(),
    "categories": fields.Label(per_instance=True),
    "keypoints": fields.Keypoints((None, 2)),
    "polygons": fields.Polygons(),
}


def plain(height=SIDE, width=SIDE):
    return np.full((height, width, 3), BROWN, np.uint8)


def tinted(colour):
    return 0.6 * np.array(BROWN) + 0.4 * np.array(colour)


def write(cache, samples, schema=None, **options):
    with dlcache.Writer(cache, schema or {"image": fields.Image()}, **options) as out:
        for number, sample in enumerate(samples):
            out.add(sample, key=f"{number}.png")
    return cache


@pytest.fixture
def labelled(cache):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    mask[80:, :20] = 2
    sample = {
        "image": plain(),
        "mask": mask,
        "boxes": [[10, 30, 60, 70]],
        "categories": [1],
        "keypoints": [[[20.5, 60.5, 2], [80.5, 60.5, 0]]],
        "polygons": [[x, y, 0, 0] for x, y in [(30, 40), (50, 40), (50, 60), (30, 60)]],
    }
    return write(cache, [sample], LABELLED, classes=["cat", "dog"], metadata={"flip_index": [0, 1]})


def preview(cache, *options, config=None, tile=SIDE, status=0):
    """The report, with each tile's pixels added."""
    output = cache.with_name("sheet.png")
    if config is not None:
        text = config if isinstance(config, str) else json.dumps(config)
        file = cache.with_name("loader.yaml" if isinstance(config, str) else "loader.json")
        file.write_text(text)
        options = (*options, "--config", file)
    report = run_json("preview", cache, "-o", output, "--long-side", tile, *options, status=status)
    for shown in report.get("images", []):
        x, y = shown["x"], shown["y"]
        with Image.open(output) as sheet:
            assert sheet.size == (report["width"], report["height"])
            shown["pixels"] = np.array(sheet)[y : y + shown["height"], x : x + shown["width"]]
    return report


def first_tile(cache, *options, **settings):
    return preview(cache, *options, **settings)["images"][0]["pixels"]


def config_of(cache, steps, **options):
    return dlcache.Loader(dlcache.Dataset(cache), transforms=steps, **options).config()


def test_stored_images_of_any_size_keep_their_pixels(cache):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*size, 3), np.uint8) for size in [(SIDE, 7), (40, SIDE)]]
    tiles = preview(write(cache, [{"image": image} for image in images]))["images"]
    assert [tile["caption"] for tile in tiles] == ["#0 0.png", "#1 1.png"]
    for tile, image in zip(tiles, images, strict=True):
        assert np.array_equal(tile["pixels"], image)


@pytest.mark.parametrize("zoom", [1, 3])
def test_every_kind_of_label_is_drawn_where_it_lies(labelled, zoom):
    tile = first_tile(labelled, tile=SIDE * zoom)
    row = tile[35 * zoom]
    assert np.flatnonzero((row == GREEN).all(axis=1)).tolist() == [10 * zoom, 60 * zoom - 1]
    assert tuple(tile[30 * zoom - 8, 10 * zoom]) == GREEN, "the name's strip"
    assert tuple(tile[int(60.5 * zoom), int(20.5 * zoom)]) == RED
    assert tuple(tile[int(60.5 * zoom), int(80.5 * zoom)]) == BROWN, "the invisible keypoint"
    assert difference(tile[50 * zoom, 40 * zoom], tinted(GREEN)).max() <= 1
    assert difference(tile[80 * zoom, 20 * zoom - 1], tinted(BLUE)).max() <= 1
    assert tuple(tile[80 * zoom - 1, 5]) == tuple(tile[90 * zoom, 20 * zoom]) == BROWN


def test_the_ignore_index_is_striped_and_so_looks_like_no_class(cache):
    mask = np.tile(np.arange(SIDE, dtype=np.uint8), (SIDE, 1))
    mask[50:] = 255
    schema = {"image": fields.Image(), "mask": fields.Mask()}
    tile = first_tile(write(cache, [{"image": plain(), "mask": mask}], schema))
    classes, void = ({tuple(p) for p in part.reshape(-1, 3)} for part in (tile[:50], tile[50:]))
    assert void == {tuple(tinted(grey).round()) for grey in (0, 255)}
    assert not void & classes


def test_labels_follow_the_transforms(labelled):
    tile = first_tile(labelled, config={"transforms": [FLIP]})
    assert np.flatnonzero((tile[35] == GREEN).all(axis=1)).tolist() == [40, 89]
    assert tuple(tile[60, 79]) == RED
    assert difference(tile[50, 60], tinted(GREEN)).max() <= 1
    assert difference(tile[90, 90], tinted(BLUE)).max() <= 1


def test_padding_and_rendered_polygons_add_nothing(labelled):
    config = config_of(labelled, [T.PadInstances(5), T.RenderPolygons()])
    assert np.array_equal(first_tile(labelled, config=config), first_tile(labelled))


def test_the_options_of_a_training_run_do_not_get_in_the_way(labelled):
    config = config_of(labelled, presets.yolo(SIDE), batch_size=8, seed=2**63 + 1) | {
        "drop_last": True
    }
    expected = first_tile(labelled, config={key: config[key] for key in ("transforms", "seed")})
    config["dataset"] |= {"path": "elsewhere", "subset": True}
    config |= {"device": "cuda:3", "pin_memory": True, "map": True, "batch_sampler": [[99]]}
    config |= {"collate_fn": True, "output": ["image"]}
    assert np.array_equal(first_tile(labelled, config=config), expected)
    assert np.array_equal(first_tile(labelled, config=yaml.safe_dump(config)), expected)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_casting_and_normalising_leave_the_colours_alone(cache, dtype, scale):
    steps = [
        {"name": "ToDtype", "dtype": dtype, "scale": scale},
        {"name": "Normalize", "mean": [0.4, 0.5, 0.6], "std": [0.1, 0.2, 0.3]},
    ]
    config = {"transforms": [{"name": "Compose", "transforms": steps}]}
    assert np.array_equal(first_tile(write(cache, [{"image": plain()}]), config=config), plain())


def test_a_patch_erased_after_normalising_has_the_mean_colour(cache):
    steps = [T.ToDtype("float32", scale=True), T.Normalize([0.2], [0.5]), T.RandomErasing(1)]
    tile = first_tile(write(cache, [{"image": plain()}]), config=config_of(cache, steps))
    assert set(map(tuple, tile.reshape(-1, 3))) == {BROWN, (51, 51, 51)}


@pytest.mark.parametrize("channels", [1, 2, 3, 6])
@pytest.mark.parametrize(
    ("dtype", "levels"),
    [
        ("uint8", [0, 51, 255]),
        ("uint16", [100, 300, 1100]),
        ("int16", [-500, -300, 500]),
        ("float32", [0, 0.2, 1]),
        ("float32", [-10, -6, 10]),
    ],
)
def test_images_of_any_depth_and_channels_span_black_to_white(cache, dtype, levels, channels):
    image = np.empty((SIDE, SIDE, channels), dtype)
    image[:30], image[30:60], image[60:] = levels
    if dtype == "float32":
        image[0, :2] = [[np.nan], [-np.inf]]
    tile = first_tile(write(cache, [{"image": image}], {"image": fields.Image(dtype, channels)}))
    assert tile[[0, 40, 90], 0].tolist() == [[0] * 3, [51] * 3, [255] * 3]


def test_each_image_field_gets_a_tile(cache):
    schema = {"left": fields.Image(), "right": fields.Image()}
    tiles = preview(write(cache, [{"left": plain(), "right": plain(50)}], schema))["images"]
    assert [(tile["field"], tile["height"]) for tile in tiles] == [("left", SIDE), ("right", 50)]


def test_the_caption_is_the_class_whatever_its_text(cache):
    names = ["猫 {0} %s\n\x1b[31m", "long" * 10_000]
    samples = [{"image": plain(), "label": label} for label in (0, 1, -1)]
    write(cache, samples, {"image": fields.Image(), "label": fields.Label()}, classes=names)
    captions = [tile["caption"] for tile in preview(cache)["images"]]
    assert captions == [f"#0 {names[0]}", f"#1 {names[1]}", "#2 2.png"]


@pytest.mark.parametrize(
    ("value", "classes", "caption"),
    [
        ([1, 0, 0.25], ["a", "b", "c"], "a + c 0.25"),
        ([1.5, np.nan], [], "1.5, ?"),
        (-37.25, [], "-37.25"),
        (np.nan, [], "0.png"),
    ],
)
def test_the_caption_shows_a_target(cache, value, classes, caption):
    schema = {"image": fields.Image(), "label": fields.Target(np.shape(value))}
    write(cache, [{"image": plain(), "label": value}], schema, classes=classes)
    assert preview(cache)["images"][0]["caption"] == f"#0 {caption}"


def test_every_caption_is_light_on_dark_below_its_tile(cache):
    tiles = preview(write(cache, [{"image": plain()}] * 9))["images"]
    with Image.open(cache.with_name("sheet.png")) as sheet:
        for tile in tiles:
            line = np.array(sheet)[tile["y"] + SIDE :, tile["x"] :][:15, :SIDE]
            assert np.median(line) < 50 < 200 < line.max()


def test_a_mixed_sample_shows_its_shares(cache):
    samples = [{"image": plain(), "label": label % 2} for label in range(16)]
    write(cache, samples, {"image": fields.Image(), "label": fields.Label()}, classes=["a", "b"])
    tiles = preview(cache, config={"transforms": [{"name": "MixUp"}]})["images"]
    assert any(" a 0." in tile["caption"] and " + b 0." in tile["caption"] for tile in tiles)


def test_the_seed_picks_the_samples(cache):
    write(cache, [{"image": plain(2, 2)}] * 100)

    def picked(*options, **settings):
        return [t["index"] for t in preview(cache, "--count", 5, *options, **settings)["images"]]

    assert len(picked()) == 5
    assert picked() == picked("--seed", 0) != picked("--seed", 1) == picked(config="seed: 1")


def test_the_split_is_the_flags_or_the_configurations_or_train(cache):
    with dlcache.Writer(cache, {"image": fields.Image()}) as out:
        for split in ("train", "val", "2017"):
            out.add({"image": plain()}, key=split, split=split)

    def keys(*options, **settings):
        return [tile["key"] for tile in preview(cache, *options, **settings)["images"]]

    assert keys() == ["train"]
    assert keys(config="dataset: {split: 2017}") == ["2017"]
    assert keys("--split", "val", config="dataset: {split: 2017}") == ["val"]
    assert '"val"' in preview(cache, "--split", "test", status=2)["error"]
    assert '"val"' in preview(cache, config="dataset: {split: Val}", status=2)["error"]


def test_a_cache_without_images_is_refused_in_plain_words(cache):
    write(cache, [{"label": 1}], {"label": fields.Label()})
    assert "has no images to show" in preview(cache, status=1)["error"]


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("transform: []", 'unknown option "transform"'),
        ("transforms: [{name: Smudge}]", 'no transform named "Smudge"'),
        ("transforms: [{name: Resize, size: '5'}]", "size must be an integer"),
        ("fields: [boxes]", "does not include an image field"),
        ("", "is not a loader configuration"),
        ("transforms: [", "not valid YAML"),
        ("transforms: &self [*self]", "nested too deeply"),
        pytest.param("transforms: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param(ALIASES, "expands beyond", id="aliases"),
        pytest.param("#" * 2_000_000, "loader.yaml", id="large"),
    ],
)
def test_a_wrong_configuration_is_wrong_usage(labelled, config, message):
    assert message in preview(labelled, config=config, status=2)["error"]
    assert not labelled.with_name("sheet.png").exists()


@pytest.mark.parametrize("options", [["--count", 0], ["--seed", -1], ["-o", "sheet.jpg"]])
def test_a_wrong_flag_is_wrong_usage(labelled, tmp_path, options):
    output = [] if "-o" in options else ["-o", "sheet.png"]
    assert run("preview", labelled, *output, *options, cwd=tmp_path).returncode == 2


def test_a_write_that_fails_leaves_the_earlier_sheet_and_nothing_else(labelled, tmp_path):
    output = tmp_path / "sheet.png"
    output.write_text("earlier")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    result = run("preview", labelled, "-o", output, preexec_fn=limit)
    assert (result.returncode, output.read_text()) == (1, "earlier")
    assert "was not written" in result.stderr
    assert sorted(tmp_path.iterdir()) == [labelled, output]
