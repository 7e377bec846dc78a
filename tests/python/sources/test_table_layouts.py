"""Which tables and lists of a dataset are read, and how they go with its folders."""

import json

import numpy as np
import pytest
from compiling import pillow_pixels, write_files
from labelling import compiled, follow, refusal, samples, write

import dlcache


def labels(data):
    return {key: int(sample["label"]) for key, sample in data.items()}


def by_split(cache):
    return {split: labels(samples(cache, split)) for split in dlcache.Dataset(cache).splits}


def dataset(source, images, tables):
    return write(write_files(source, images), tables)


def test_a_competition_s_download_is_read_without_its_sample_submission(source, cache):
    tables = {
        "train.csv": "id_code,diagnosis\n0a1f,0\n0b2e,3\n",
        "test.csv": "id_code\n0c3d\n",
        "sample_submission.csv": "id_code,diagnosis\n0c3d,0\n",
    }
    images = ["train_images/0a1f.png", "train_images/0b2e.png", "test_images/0c3d.png"]
    compiled(dataset(source, images, tables), cache)
    assert by_split(cache) == {"train": {images[0]: 0, images[1]: 3}, "test": {images[2]: -1}}


def test_test_images_that_no_table_names_have_no_label(source, cache):
    images = ["train/a1.png", "train/b2.png", "test/c3.png"]
    compiled(dataset(source, images, {"train_labels.csv": "id,label\na1,0\nb2,1"}), cache)
    assert by_split(cache) == {"train": {images[0]: 0, images[1]: 1}, "test": {images[2]: -1}}


def test_roboflow_s_classes_may_differ_between_its_splits(source, cache):
    tables = {
        "train/_classes.csv": "filename, cat, dog, hen\na.png, 1, 0, 0\nb.png, 0, 0, 1\n",
        "valid/_classes.csv": "filename, dog, hen\na.png, 1, 0\n",
    }
    report = compiled(
        dataset(source, ["train/a.png", "train/b.png", "valid/a.png"], tables), cache
    )[0]
    assert report["classes"] == ["cat", "dog", "hen"]
    assert by_split(cache) == {
        "train": {"train/a.png": 0, "train/b.png": 2},
        "val": {"valid/a.png": 1},
    }


@pytest.mark.parametrize("gap", [" ", "\t", "   "])
def test_lists_of_paths_and_labels_give_the_splits(source, cache, gap):
    images = ["img/a.png", "img/my dog.png", "img/c.png"]
    lists = {
        "train.txt": f"/home/me/img/a.png{gap}0\r\n/home/me/img/my dog.png{gap}2\r\n",
        "val.txt": f"img/c.png{gap}1",
    }
    compiled(dataset(source, images, lists), cache)
    assert by_split(cache) == {"train": {images[0]: 0, images[1]: 2}, "val": {images[2]: 1}}


def test_a_row_s_split_decides_among_images_of_one_name(source, cache):
    rows = "filename,label,split\n1.png,frog,train\n1.png,truck,test\n"
    data = compiled(dataset(source, ["train/1.png", "test/1.png"], {"labels.csv": rows}), cache)[1]
    assert by_split(cache) == {"train": {"train/1.png": 0}, "test": {"test/1.png": 1}}
    for key, sample in data.items():
        np.testing.assert_array_equal(sample["image"], pillow_pixels((source / key).read_bytes()))


def test_the_folders_in_the_paths_give_the_splits(source, cache):
    images = ["train/frog/1.png", "train/truck/2.png", "test/frog/3.png"]
    rows = "path,label\n" + "".join(f"{path},{path.split('/')[1]}\n" for path in images)
    compiled(dataset(source, images, {"labels.csv": rows}), cache)
    assert by_split(cache) == {"train": {images[0]: 0, images[1]: 1}, "test": {images[2]: 0}}


@pytest.mark.parametrize("slip", ["train.", "trian", "Tets", "vall", ""])
def test_a_mistyped_split_is_refused_with_its_line(source, cache, slip):
    rows = f"file,label,split\na.png,cat,train\nb.png,dog,{slip}\n"
    assert "line 3" in refusal(dataset(source, ["a.png", "b.png"], {"labels.csv": rows}), cache)


def test_other_names_of_splits_are_kept(source, cache):
    rows = "file,label,split\na.png,cat,dev\nb.png,dog,Dev\nc.png,dog,fold2\n"
    report = compiled(dataset(source, ["a.png", "b.png", "c.png"], {"labels.csv": rows}), cache)[0]
    assert report["splits"] == {"dev": 2, "fold2": 1}


def test_each_column_that_could_be_the_split_gets_a_command(source, cache):
    rows = "file,label,one,two\na.png,cat,train,val\nb.png,dog,val,train\n"
    follow(dataset(source, ["a.png", "b.png"], {"labels.csv": rows}), cache)
    assert by_split(cache) == {"train": {"a.png": 0}, "val": {"b.png": 1}}


@pytest.mark.parametrize("text", ["", "\r\n", "file,label\n"])
def test_an_empty_table_is_refused(source, cache, text):
    dataset(source, ["images/a.png", "images/b.png"], {"labels.csv": text})
    assert "empty" in refusal(source, cache)


def test_a_split_s_empty_table_is_refused_until_the_user_passes_over_it(source, cache):
    tables = {"train.csv": "file,label\na.png,cat\nb.png,dog", "val.csv": ""}
    dataset(source, ["a.png", "b.png"], tables)
    assert '"val.csv"' in refusal(source, cache).replace(f"{source}/", "")
    assert labels(follow(source, cache)[-1]) == {"a.png": 0, "b.png": 1}


def test_two_tables_for_the_same_images_are_refused_with_a_command_for_each(source, cache):
    tables = {"new.csv": "file,label\na.png,0\nb.png,1", "old.csv": "file,label\na.png,1\nb.png,0"}
    results = follow(dataset(source, ["a.png", "b.png"], tables), cache)
    assert [list(labels(data).values()) for data in results] == [[1, 0], [0, 1]]


def test_datasets_that_lie_side_by_side_are_not_joined_unasked(source, cache):
    for name, label in [("birds", "gull"), ("cars", "van")]:
        dataset(source / name, ["1.png"], {"labels.csv": f"file,label\n1.png,{label}"})
    both, birds, cars = map(labels, follow(source, cache))
    assert both == {"birds/1.png": 0, "cars/1.png": 1}
    assert birds == cars == {"1.png": 0}


def test_a_table_that_disagrees_with_the_class_folders_is_refused(source, cache):
    rows = "file,label\ncat/a.png,dog\ncat/b.png,cat\ndog/c.png,dog"
    dataset(source, ["cat/a.png", "cat/b.png", "dog/c.png"], {"labels.csv": rows})
    folders, rows = (list(labels(data).values()) for data in follow(source, cache))
    assert (folders, rows) == ([0, 0, 1], [1, 0, 1])


def test_a_table_for_a_few_of_the_class_folders_images_is_refused(source, cache):
    images = [f"{name}/{number}.png" for name in ("cat", "dog") for number in range(2)]
    dataset(source, images, {"checked.csv": "file,label\ncat/0.png,cat\ndog/1.png,dog"})
    assert [len(data) for data in follow(source, cache)] == [2, 4]


def test_a_table_without_labels_adds_its_columns_to_the_class_folders(source, cache):
    rows = "file,patient\ncat/a.png,7\ndog/b.png,9"
    data = compiled(dataset(source, ["cat/a.png", "dog/b.png"], {"info.csv": rows}), cache)[1]
    assert [(one["label"], one["patient"]) for one in data.values()] == [(0, 7), (1, 9)]


PETS = ["cat/a.png", "cat/b.png", "dog/c.png", "dog/d.png"]


def beside_pets(source, header, cells):
    rows = [f"{path},{cell}" for path, cell in zip(PETS, cells, strict=True)]
    return dataset(source, PETS, {"info.csv": "\n".join([header, *rows])})


def test_a_table_of_sizes_leaves_the_classes_to_the_folders(source, cache):
    beside_pets(source, "file,width,height,bytes", [f"64,48,{900 + i}" for i in range(4)])
    assert list(labels(compiled(source, cache)[1]).values()) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("file,quality", ["good", "poor"] * 2),
        ("file,weather,camera", ["sun,one", "rain,two", "sun,two", "rain,one"]),
        ("file,latitude,longitude", [f"{i}.5,7.25" for i in range(4)]),
    ],
)
def test_named_class_folders_are_likelier_than_a_column_of_notes(source, cache, header, cells):
    data = follow(beside_pets(source, header, cells), cache)[-1]
    assert list(labels(data).values()) == [0, 0, 1, 1]


def test_folders_that_only_spread_the_files_do_not_replace_the_table_s_label(source, cache):
    images = ["0/0a1.png", "0/0b2.png", "1/1c3.png", "1/1d4.png"]
    dataset(source, images, {"train.csv": "id,landmark_id\n0a1,4\n0b2,2\n1c3,2\n1d4,3"})
    assert list(labels(follow(source, cache)[-1]).values()) == [4, 2, 2, 3]


def test_a_class_folder_s_name_is_one_label_whatever_its_words(source, cache):
    names = ["ace of clubs", "ace of hearts", "two of clubs"]
    rows = "path,labels\n" + "".join(f"{name}/a.png,{name}\n" for name in names)
    dataset(source, [f"{name}/a.png" for name in names], {"cards.csv": rows})
    assert compiled(source, cache)[0]["classes"] == names


@pytest.mark.parametrize(
    ("heading", "splits"),
    [("is_valid", {"train": 3, "val": 1}), ("is_train", {"train": 1, "test": 3})],
)
def test_a_column_of_flags_may_give_the_split(source, cache, heading, splits):
    beside_pets(source, f"file,{heading}", [False, True, False, False])
    assert compiled(source, cache)[0]["splits"] == splits


def test_a_flag_that_calls_most_images_valid_is_a_field(source, cache):
    beside_pets(source, "file,label,is_valid", ["cat,1", "cat,1", "dog,0", "dog,1"])
    assert compiled(source, cache)[0]["splits"] == {"train": 4}


def test_a_table_of_splits_is_joined_to_the_table_of_labels(source, cache):
    tables = {
        "labels.csv": "file,breed\na.png,pug\nb.png,chow",
        "splits.csv": "split,file\ntest,b.png\ntrain,a.png",
    }
    compiled(dataset(source, ["a.png", "b.png"], tables), cache)
    assert by_split(cache) == {"train": {"a.png": 1}, "test": {"b.png": 0}}


def test_the_tables_of_several_folds_are_not_read_together(source, cache):
    rows = ["file,label\na.png,0", "file,label\nb.png,1"]
    tables = {f"train_fold{i}.csv": rows[i] for i in range(2)}
    tables |= {f"val_fold{i}.csv": rows[1 - i] for i in range(2)}
    assert "the labels could be in either" in refusal(
        dataset(source, ["a.png", "b.png"], tables), cache
    )


def test_a_column_may_hold_the_folders_of_images_with_one_name(source, cache):
    rows = "video,frame,label\nv1,0.png,1\nv2,0.png,0\nv2,1.png,2"
    dataset(source, ["v1/0.png", "v2/0.png", "v2/1.png"], {"labels.csv": rows})
    assert labels(compiled(source, cache)[1]) == {"v1/0.png": 1, "v2/0.png": 0, "v2/1.png": 2}


@pytest.mark.parametrize(
    "text",
    [
        "a.png pug train\nb.png chow test",
        "file label split\na.png pug train\nb.png chow test",
        '"file" "label" "split"\n"a.png" "pug" "train"\n"b.png" "chow" "test"',
    ],
)
def test_a_list_may_have_a_split_after_the_label(source, cache, text):
    report = compiled(dataset(source, ["a.png", "b.png"], {"labels.txt": text}), cache)[0]
    assert report["classes"] == ["chow", "pug"]
    assert by_split(cache) == {"train": {"a.png": 1}, "test": {"b.png": 0}}


def test_celeba_s_list_of_attributes_gives_a_target(source, cache):
    text = "2\nBald Male Young \n000001.png -1  1  1\n000002.png  1 -1 -1\n"
    dataset(source, ["img/000001.png", "img/000002.png"], {"list_attr_celeba.txt": text})
    report, data = compiled(source, cache)
    assert report["classes"] == ["Bald", "Male", "Young"]
    assert [sample["label"].tolist() for sample in data.values()] == [[0, 1, 1], [1, 0, 0]]


def test_the_row_numbers_of_mxnet_s_lists_are_not_labels(source, cache):
    text = "1\t2.000000\timg/b.png\n0\t0.000000\timg/a.png\n"
    data = compiled(dataset(source, ["img/a.png", "img/b.png"], {"train.lst": text}), cache)[1]
    assert labels(data) == {"img/a.png": 0, "img/b.png": 2}


@pytest.mark.parametrize(
    "content",
    [
        {"a.png": "pug", "b.png": "chow"},
        [{"image": "a.png", "label": "pug"}, {"image": "b.png", "label": "chow"}],
    ],
)
def test_the_advice_for_a_json_file_of_labels_reads_it(source, cache, content):
    dataset(source, ["a.png", "b.png"], {"labels.json": json.dumps(content, indent=1)})
    assert labels(follow(source, cache)[-1]) == {"a.png": 1, "b.png": 0}


@pytest.mark.parametrize("name", ["img_{}.png", "{}_small.png"])
def test_ids_that_are_a_part_of_the_names_get_a_pattern(source, cache, name):
    images = ["photos/" + name.format(number) for number in (1, 2, 11)]
    dataset(source, images, {"labels.csv": "id,digit\n1,7\n2,8\n11,9"})
    [data] = follow(source, cache)
    assert labels(data) == {name.format(1): 7, name.format(2): 8, name.format(11): 9}


def test_a_table_of_colours_is_not_taken_for_the_labels_of_numbered_images(source, cache):
    dataset(source, ["0.png", "128.png"], {"palette.txt": "0 0 0 sky\n128 0 0 road"})
    assert "none was found" in refusal(source, cache, format="csv")


IMAGENET = ["train/n01/n01_1.png", "train/n02/n02_1.png", "val/val_1.png", "val/val_2.png"]


@pytest.mark.parametrize("wrapper", ["", "ILSVRC/Data/CLS-LOC/"])
def test_imagenet_s_flat_validation_folder_takes_the_classes_of_its_table(source, cache, wrapper):
    tables = {
        "LOC_val_solution.csv": (
            "ImageId,PredictionString\nval_1,n02 1 1 9 9 n02 2 2 8 8 \nval_2,n01 1 1 9 9 \n"
        ),
        "LOC_train_solution.csv": "ImageId,PredictionString\nn01_1,n01 1 1 9 9 \n",
        "ILSVRC/ImageSets/CLS-LOC/train_cls.txt": "n01/n01_1 1\nn02/n02_1 2\n",
        "LOC_synset_mapping.txt": "n01 tench, Tinca tinca\nn02 goldfish\n",
    }
    report = compiled(dataset(source, [wrapper + name for name in IMAGENET], tables), cache)[0]
    found = {split: list(own.values()) for split, own in by_split(cache).items()}
    assert (report["classes"], found) == (["n01", "n02"], {"train": [0, 1], "val": [1, 0]})


def test_imagenet_s_list_of_bare_numbers_is_not_guessed_at(source, cache):
    dataset(source, IMAGENET, {"ILSVRC2012_validation_ground_truth.txt": "2\n1\n"})
    assert "only a number on each line" in refusal(source, cache)


def test_numbers_that_nothing_ties_to_the_class_folders_are_refused(source, cache):
    dataset(source, IMAGENET, {"val.txt": "val_1.png 1\nval_2.png 0\n"})
    listed, folders = (list(labels(data).values()) for data in follow(source, cache))
    assert (listed, folders) == ([1, 0], [0, 1, -1, -1])


def test_tiny_imagenet_is_read_as_it_comes(source, cache):
    images = [f"train/{name}/images/{name}_0.png" for name in ("n01", "n02")]
    images += ["val/images/val_0.png", "val/images/val_1.png", "test/images/test_0.png"]
    tables = {f"train/{n}/{n}_boxes.txt": f"{n}_0.png\t0\t3\t20\t20\n" for n in ("n01", "n02")}
    tables["val/val_annotations.txt"] = "val_0.png\tn02\t0\t4\t9\t9\nval_1.png\tn01\t2\t0\t8\t9\n"
    tables |= {"wnids.txt": "n02\nn01\n", "words.txt": "n01\ttench\nn02\tgoldfish\n"}
    report = compiled(dataset(source, images, tables), cache)[0]
    found = {split: list(own.values()) for split, own in by_split(cache).items()}
    assert report["classes"] == ["n01", "n02"]
    assert found == {"train": [0, 1], "val": [1, 0], "test": [-1]}
