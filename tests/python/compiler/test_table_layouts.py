"""Which tables and lists of a dataset are read, and how they go with its folders."""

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


IMAGENET = ["train/n01/n01_1.png", "train/n02/n02_1.png", "val/val_1.png", "val/val_2.png"]


@pytest.mark.parametrize("wrapper", ["", "ILSVRC/Data/CLS-LOC/"])
def test_imagenet_s_flat_validation_folder_takes_the_classes_of_its_table(source, cache, wrapper):
    tables = {
        "LOC_val_solution.csv": (
            "ImageId,PredictionString\nval_1,n02 1 1 9 9 n02 2 2 8 8 \nval_2,n01 1 1 9 9 \n"
        ),
        "LOC_train_solution.csv": "ImageId,PredictionString\nn01_1,n01 1 1 9 9 \n",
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
