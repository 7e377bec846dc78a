"""Finding the masks, and the image of each."""

import numpy as np
import pytest
from compiling import encode, noise, run
from labelling import compiled, follow, notices, refusal, samples, write
from masking import painted, photos, saved, shape, tops, write_pairs

LAYOUTS = [
    ("{n}.jpg", "{n}_mask.png"),
    ("{n}.jpg", "{n}.png"),
    ("img_{n}.png", "seg_{n}.png"),
    ("{n}_sat.jpg", "{n}_road.png"),
    ("data/{n}.jpg", "data/outline-{n}.png"),
    ("image/{n}.png", "label/{n}.png"),
    ("left/{n}.jpg", "right/{n}.png"),
    ("a/b/scans/ISIC_00{n}.jpg", "a/b/drawn/ISIC_00{n}_segmentation.png"),
    ("images/{n}.jpg", "annotations/trimaps/{n}.png"),
    ("imagesTr/case_{n}_0000.png", "labelsTr/case_{n}.png"),
    ("image_2/um_{n}.png", "gt_image_2/um_road_{n}.png"),
    ("photos/{n}.jpg", "photos/truth/{n}.pgm"),
    ("case{n}/image.png", "case{n}/mask.png"),
    ("case{n}/scan.png", "case{n}/liver.png"),
    ("case{n}/images/case{n}.png", "case{n}/masks/case{n}.png"),
    ("p{n}/p{n}_1.tif", "p{n}/p{n}_1_mask.tif"),
    ("images/10k/{n}.jpg", "labels/sem_seg/masks/{n}.png"),
]

SPLIT_LAYOUTS = [
    ("{s}/{n}.jpg", "{s}/{n}_mask.png"),
    ("{s}/{n}.png", "{s}annot/{n}.png"),
    ("{s}_images/{n}.jpg", "{s}_masks/{n}.png"),
    ("{s}_x/{n}.jpg", "{s}_y/{n}.png"),
    ("wrap/{s}/{s}/{n}.jpg", "wrap/{s}_masks/{s}_masks/{n}_mask.gif"),
    ("{s}/images/{n}_{s}.tif", "{s}/1st_manual/{n}_manual1.gif"),
    ("rgb/{s}/town/{n}.png", "drawn/{s}/town/{n}.png"),
    ("images/{s}2017/{n}.jpg", "masks/{s}2017/{n}.png"),
    ("images/{s}{n}.jpg", "masks/{s}/{s}{n}.png"),
    ("{s}set/image/{n}.jpg", "{s}set/mask/{n}.png"),
]


def pairs(image, mask, numbers=(1, 2, 10), splits=("",)):
    return {
        image.format(n=n, s=split): mask.format(n=n, s=split) for split in splits for n in numbers
    }


@pytest.mark.parametrize(("image", "mask"), LAYOUTS)
def test_masks_are_found_by_their_names_and_pixels(source, cache, image, mask):
    expected = write_pairs(source, pairs(image, mask))
    assert tops(compiled(source, cache)[1]) == expected
    assert run("verify", cache, "--source").returncode == 0


@pytest.mark.parametrize(("image", "mask"), SPLIT_LAYOUTS)
def test_each_split_has_its_own_masks_though_the_names_repeat(source, cache, image, mask):
    expected = write_pairs(source, pairs(image, mask, splits=("train", "test")))
    report, found = compiled(source, cache)
    assert (tops(found), report["splits"]) == (expected, {"train": 3, "test": 3})
    assert all("test" in key for key in samples(cache, "test"))


def test_a_folder_for_each_of_many_samples_is_read(source, cache):
    expected = write_pairs(source, pairs("{n}/img.png", "{n}/label.png", range(20)))
    write(source, photos(*(f"{n}/label_viz.png" for n in range(20))))
    assert tops(compiled(source, cache)[1]) == expected


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("IMD{n}/IMD{n}_Image/IMD{n}.bmp", "IMD{n}/IMD{n}_lesion/IMD{n}_lesion.bmp"),
        ("clip{n}/1.jpg", "clip{n}_mask/1.png"),
        ("{n}/t1.tif", "{n}_GT/SEG/man_seg1.tif"),
    ],
)
def test_folders_may_be_named_after_their_samples(source, cache, image, mask):
    expected = write_pairs(source, pairs(image, mask, range(10, 30)))
    assert tops(compiled(source, cache)[1]) == expected


def test_many_classes_that_share_one_folder_of_masks_get_a_command(source, cache):
    expected = write_pairs(source, pairs("images/c{n}/{n}.jpg", "masks/{n}.png", range(20)))
    (found,) = follow(source, cache)
    assert {f"images/{key}": top for key, top in tops(found).items()} == expected


def test_masks_belong_to_the_images_in_the_folder_of_the_same_name(source, cache):
    names = pairs("test/{s}/{n}.png", "ground_truth/{s}/{n}_mask.png", splits=("cut", "hole"))
    expected = write_pairs(source, names)
    write(source, photos(*pairs("train/good/{n}.png", "")))
    assert tops(compiled(source, cache)[1]) == expected


def test_a_few_masks_among_many_images_are_not_a_class(source, cache):
    expected = write_pairs(source, pairs("scans/{n}.png", "drawn/{n}.png"))
    write(source, photos(*pairs("scans/{n}.png", "", range(11, 50))))
    assert list(map(tops, follow(source, cache))) == [expected]


def test_tr_and_ts_are_splits(source, cache):
    write_pairs(source, pairs("images{s}/{n}.png", "labels{s}/{n}.png", splits=("Tr", "Ts")))
    assert compiled(source, cache)[0]["splits"] == {"train": 3, "test": 3}


@pytest.mark.parametrize(
    "classes", [("with_mask", "without_mask"), ("mask", "no_mask"), ("cat", "dog")]
)
def test_classes_whose_photos_have_the_same_names_stay_classes(source, cache, classes):
    write(source, photos(*(f"{name}/{n}.png" for name in classes for n in range(1, 4))))
    assert compiled(source, cache)[0]["classes"] == list(classes)


def test_classes_of_drawings_stay_classes(source, cache):
    write(source, {f"{c}/{n}.png": saved(shape(255, n)) for c in ("o", "x") for n in range(3)})
    assert compiled(source, cache)[0]["classes"] == ["o", "x"]


def test_an_image_does_not_take_the_mask_of_a_similar_name(source, cache):
    names = {f"images/{name}_1.jpg": f"masks/{name}_1.png" for name in ("cat", "cow")}
    write_pairs(source, names | {"images/dog_1.jpg": "masks/eel_1.png"})
    assert '"images/dog_1.jpg": it has no mask' in refusal(source, cache)


@pytest.mark.parametrize(
    ("image", "mask"), [*SPLIT_LAYOUTS[:3], ("images/{s}/{n}.jpg", "masks/{s}/{n}.png")]
)
def test_a_split_without_masks_is_left_out_and_said(source, cache, image, mask):
    expected = write_pairs(source, pairs(image, mask, splits=["train"]))
    write(source, photos(*pairs(image, mask, splits=["test"])))
    report, found = compiled(source, cache)
    assert tops(found) == expected
    assert 'skipped 3 images of the split "test", which has no masks' in notices(report)


def test_two_splits_never_share_masks_by_name(source, cache):
    expected = write_pairs(source, pairs("train/{n}.jpg", "masks/{n}.png"))
    write(source, photos(*pairs("test/{n}.jpg", "")))
    assert "unclear which set of images" in refusal(source, cache)
    by_name = {key.removeprefix("train/"): top for key, top in expected.items()}
    assert [tops(found) for found in follow(source, cache)] == [by_name] * 2


def values_in(found):
    return {int(sample["mask"].max()) for sample in found.values()}


@pytest.mark.parametrize(
    ("image", "first", "second"),
    [
        ("{s}/images/{n}_{s}.tif", "{s}/1st_manual/{n}_manual1.png", "{s}/mask/{n}_{s}_mask.png"),
        ("{s}/{n}.jpg", "{s}/{n}_1stHO.png", "{s}/{n}_2ndHO.png"),
        ("{s}/{n}.jpg", "{s}annot/{n}.png", "{s}_gt/{n}.png"),
        ("images/{s}/{n}.jpg", "masks/{s}/{n}.png", "masks/{s}/{n}_edges.png"),
        ("{s}{n}/image.png", "{s}{n}/mask.png", "{s}{n}/label.png"),
        ("{s}{n}/image.png", "{s}{n}/mask_liver.png", "{s}{n}/mask_tumor.png"),
        ("{s}/{n}.jpg", "{s}_gt/{n}_segmentation.png", "{s}/{n}_superpixels.png"),
    ],
)
def test_each_set_of_masks_that_could_be_meant_gets_a_command(source, cache, image, first, second):
    for value, mask in [(1, first), (2, second)]:
        names = pairs(image, mask, splits=("train", "test"))
        write(source, photos(*names) | dict.fromkeys(names.values(), saved(shape(value))))
    assert "unclear which set of masks" in refusal(source, cache)
    results = follow(source, cache)
    assert [len(found) for found in results] == [6, 6]
    assert sorted(map(values_in, results), key=min) == [{1}, {2}]


def test_the_masks_of_classes_get_the_last_command(source, cache):
    write(source, photos(*pairs("image_2/{n}.png", "")))
    for value, folder in enumerate(["instance", "semantic", "semantic_rgb"], 1):
        write(source, dict.fromkeys(pairs(folder + "/{n}.png", ""), saved(shape(value))))
    assert values_in(follow(source, cache)[-1]) == {2}


def test_each_set_of_images_that_could_be_meant_gets_a_command(source, cache):
    write_pairs(source, pairs("before/{n}.png", "change/{n}.png"))
    write(source, photos(*pairs("after/{n}.jpg", "")))
    found = [sorted(tops(one).items())[0] for one in follow(source, cache)]
    assert sorted(found) == [("1.jpg", 0), ("1.png", 0)]


def test_datasets_in_one_folder_are_read_one_at_a_time_or_together(source, cache):
    both = write_pairs(source, pairs("{s}/images/{n}.jpg", "{s}/masks/{n}.png", splits="ab"))
    first, second, together = map(tops, follow(source, cache))
    assert (first["images/2.jpg"], second["images/2.jpg"], together) == (1, 4, both)


def test_cityscapes_gives_its_label_ids(source, cache):
    for split in ("train", "val"):
        stem = f"{split}/{split}ton/{split}ton_000000_000019"
        masks = {
            "labelIds.png": saved(shape(26)),
            "labelTrainIds.png": saved(shape(13)),
            "instanceIds.png": saved(shape(26).astype(np.uint16) * 1000),
            "color.png": painted(shape(), [(0, 0, 0), (0, 0, 142)]),
            "polygons.json": {"objects": []},
        }
        write(source, {f"gtFine/{stem}_gtFine_{end}": file for end, file in masks.items()})
        write(source, photos(f"leftImg8bit/{stem}_leftImg8bit.png"))
    report, found = compiled(source, cache)
    assert (report["splits"], values_in(found)) == ({"train": 1, "val": 1}, {26})
    assert values_in(compiled(source, cache, masks="gtFine/{}_labelTrainIds.png")[1]) == {13}


def test_labelmes_other_forms_of_the_masks_are_passed_over(source, cache):
    expected = write_pairs(source, pairs("JPEGImages/{n}.jpg", "SegmentationClass/{n}.png"))
    for n in (1, 2, 10):
        write(source, photos(f"SegmentationClassVisualization/{n}.jpg"))
        write(source, {f"SegmentationObject/{n}.png": saved(shape(3))})
        write(source, {f"SegmentationClassNpy/{n}.npy": b"\x93NUMPY"})
    assert tops(compiled(source, cache)[1]) == expected


def test_lists_of_pairs_give_the_splits(source, cache):
    names = pairs("stills/{n}.png", "drawn/{n}_L.png")
    write_pairs(source, names)
    lines = [f"/SegNet/CamVid/{image} /SegNet/CamVid/{mask}\n" for image, mask in names.items()]
    write(source, {"train.txt": "".join(lines[:2]), "val.txt": lines[2]})
    assert compiled(source, cache)[0]["splits"] == {"train": 2, "val": 1}


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"masks": "x/y/z/w"}, "p/q/r/1_a.jpg"),
        ({"images": "p/q/r", "masks": "x/y/z/w"}, "1_a.jpg"),
        ({"images": "p/*/r/{}_a.jpg", "masks": "x/y/z/w/b{}.png"}, "q/r/1_a.jpg"),
    ],
)
def test_the_options_describe_what_pixels_do_not_show(source, cache, options, key):
    mask = noise(64, 48, "L")
    write(source, photos("p/q/r/1_a.jpg") | {"x/y/z/w/b1.png": encode(mask)})
    if "images" not in options:
        (source / "p/q/r").rename(source / "p/r")
        key = key.replace("q/", "")
    assert np.array_equal(compiled(source, cache, **options)[1][key]["mask"], mask)


@pytest.mark.parametrize("mask", ["drawn/{n}.png", "photos/{n}_m.png"])
def test_the_masks_are_found_for_given_images(source, cache, mask):
    write_pairs(source, pairs("photos/{n}.jpg", mask))
    assert tops(compiled(source, cache, images="photos")[1]) == {
        "1.jpg": 0,
        "2.jpg": 1,
        "10.jpg": 2,
    }


def test_patterns_keep_apart_what_their_stars_match(source, cache):
    expected = write_pairs(source, pairs("{s}/a/{n}.jpg", "{s}/b/{n}.png", splits="xy"))
    assert tops(compiled(source, cache, images="*/a/{}.jpg", masks="*/b/{}.png")[1]) == expected


@pytest.mark.parametrize(
    ("frame", "mask", "option"),
    [
        ("video/{s}/{n}.jpg", "drawn/{s}/{n}.png", {"images": "video", "masks": "drawn"}),
        ("images/{s}/{n}.jpg", "drawn/{s}/{n}.png", {"masks": "drawn"}),
        ("{s}/rgb/{n}.jpg", "{s}/drawn/{n}.png", {"masks": "{}/drawn/{}.png"}),
        ("{s}/{n}.jpg", "{s}/{n}_m.png", {"masks": "{}_m.png"}),
    ],
)
def test_frames_take_their_masks_from_the_option(source, cache, frame, mask, option):
    write_pairs(source, pairs(frame, mask, splits="ab"))
    found = compiled(source, cache, format="frames", **option)[1]
    assert list(tops(found).values()) == list(range(6))
    assert [sample["video"] for sample in found.values()] == [0, 0, 0, 1, 1, 1]


def test_an_augmented_copy_does_not_take_the_mask_of_its_number(source, cache):
    pairs = {f"image/{n}.png": f"label/{n}.png" for n in range(4)}
    copies = ["0_6144147", "2_2808126", "2_1880892", "3_6936014"]
    pairs |= {f"aug/image_{name}.png": f"aug/mask_{name}.png" for name in copies}
    expected = write_pairs(source, pairs)
    assert tops(compiled(source, cache)[1]) == expected
