"""Lists such as train.txt give the splits of any layout."""

import pytest
from compiling import column, run, run_json, write_files
from labelling import compiled, follow, notices, refusal, samples, write
from masking import write_pairs

import dlcache

KEYS = ["cat/a.png", "cat/b b.png", "dog/c.png", "dog/d.png"]


def splits(cache):
    return {name: list(column(cache, split=name)) for name in run_json("info", cache)["splits"]}


@pytest.mark.parametrize(
    "spell",
    [
        lambda key: key,
        lambda key: key.removesuffix(".png"),
        lambda key: key.split("/")[1],
        lambda key: "./" + key,
        lambda key: "D:\\pets\\" + key.replace("/", "\\"),
    ],
)
@pytest.mark.parametrize("name", ["{}.txt", "meta/{}_list.txt"])
def test_lists_split_class_folders(source, cache, name, spell):
    parts = {"train": KEYS[::2], "test": KEYS[1::2]}
    lists = {name.format(split): "\r\n".join(map(spell, keys)) for split, keys in parts.items()}
    dlcache.build(write(write_files(source, KEYS), lists), cache)
    assert splits(cache) == parts
    assert column(cache, "label") == dict(zip(KEYS, [0, 0, 1, 1], strict=True))
    assert run("verify", cache, "--source").returncode == 0


def test_without_a_training_list_the_rest_is_for_training(source, cache):
    dlcache.build(write(write_files(source, KEYS), {"valid.txt": KEYS[0]}), cache)
    assert splits(cache) == {"train": KEYS[1:], "val": KEYS[:1]}


def test_images_that_no_list_names_are_left_out_and_said(source, cache):
    lists = {"train.txt": f"{KEYS[0]}\n{KEYS[2]}\ndog/gone.png", "val.txt": KEYS[1]}
    report, found = compiled(write(write_files(source, KEYS), lists), cache)
    assert list(found) == KEYS[:3]
    assert "dog/d.png" in notices(report)
    assert "dog/gone.png" in notices(report)


def test_a_list_never_takes_another_folders_image_of_that_name(source, cache):
    write_files(source, ["cat/1.png", "cat/2.png", "dog/1.png", "dog/2.png", "dog/3.png"])
    lists = {
        "train.txt": "cat/1.png\ncat/2.png\ncat/3.png\ndog/1.png",
        "val.txt": "dog/2.png\ndog/3.png",
    }
    dlcache.build(write(source, lists), cache)
    assert splits(cache)["train"] == ["cat/1.png", "cat/2.png", "dog/1.png"]


def test_a_name_that_two_images_have_is_refused(source, cache):
    write(write_files(source, ["cat/1.png", "dog/1.png"]), {"val.txt": "1.png"})
    assert 'line 1: "1.png" could be "cat/1.png" or "dog/1.png"' in refusal(source, cache)
    assert len(follow(source, cache)[0]) == 2


@pytest.mark.parametrize("name", ["{split}{fold}.txt", "fold{fold}/{split}.txt"])
def test_several_folds_are_refused_with_a_command_for_each(source, cache, name):
    for fold in (1, 2):
        parts = {"train": KEYS[fold:], "val": KEYS[:fold]}
        write(source, {name.format(split=s, fold=fold): "\n".join(k) for s, k in parts.items()})
    assert len(follow(write_files(source, KEYS), cache)) == 3
    assert splits(cache) == {"train": KEYS[1:], "val": KEYS[:1]}


def test_a_pattern_gives_splits_of_any_name(source, cache):
    lists = {"sets/day.lst": "\n".join(KEYS[:3]), "sets/night.lst": KEYS[3]}
    dlcache.build(write(write_files(source, KEYS), lists), cache, splits="sets/{}.lst")
    assert splits(cache) == {"day": KEYS[:3], "night": KEYS[3:]}


def test_lists_that_contradict_the_folders_are_refused(source, cache):
    write_files(source, ["train/cat/a.png", "train/dog/b.png", "test/cat/c.png", "test/dog/d.png"])
    write(source, {"train.txt": "c.png\nd.png\na.png", "test.txt": "b.png"})
    assert len(follow(source, cache)) == 2
    assert splits(cache)["test"] == ["train/dog/b.png"]


def test_a_forced_format_of_folders_reads_no_lists_unasked(source, cache):
    dlcache.build(write(write_files(source, KEYS), {"val.txt": KEYS[0]}), cache, format="classes")
    assert splits(cache) == {"train": KEYS}


def masked(source, files):
    write_pairs(source, {f"images/{name}.png": f"masks/{name}.png" for name in "abc"})
    return write(source, files)


def keys_by_split(cache):
    return {split: list(samples(cache, split)) for split in dlcache.Dataset(cache).splits}


MASKED = {"train": ["images/a.png", "images/c.png"], "val": ["images/b.png"]}


@pytest.mark.parametrize(
    "files",
    [
        {"split.csv": "image,split\na.png,train\nb.png,Valid\nc.png,train"},
        {"info.csv": "id;Subset;mask\na;train;masks/a.png\nb;val;masks/b.png\nc;train;masks/c.png"},
        {"train.txt": "images/a.png xml/a.xml\nimages/c.png xml/c.xml", "val.txt": "b b.xml"},
    ],
)
def test_a_table_or_lists_of_pairs_give_the_splits_of_masks(source, cache, files):
    dlcache.build(masked(source, files), cache)
    assert keys_by_split(cache) == MASKED


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "a 1\nc 0", "val.txt": "b 1"},
        {"all.csv": "image,label,split\na.png,x,train\nb.png,y,val\nc.png,y,train"},
    ],
)
def test_files_with_labels_too_are_not_dropped_unasked_but_give_the_splits(source, cache, files):
    assert "--format masks" in refusal(masked(source, files), cache)
    dlcache.build(source, cache, format="masks")
    assert keys_by_split(cache) == MASKED


def test_a_mistyped_split_beside_masks_is_refused_with_its_line(source, cache):
    masked(source, {"split.csv": "image,split\na.png,train\nb.png,vall"})
    assert 'line 3: the split "vall"' in refusal(source, cache, format="masks")


def test_a_table_can_be_named_for_the_splits_of_class_folders(source, cache):
    write(source, {"p/a.png": None, "q/b.png": None, "s.csv": "set,file\ntrain,a\ntest,b"})
    dlcache.build(source, cache, format="classes", splits="s.csv")
    assert keys_by_split(cache) == {"train": ["p/a.png"], "test": ["q/b.png"]}


@pytest.mark.parametrize("name", ["dev", "eval", "holdout"])
def test_a_list_for_a_split_of_another_name_is_read(source, cache, name):
    lists = {"train.txt": "\n".join(KEYS[::2]), f"{name}.txt": "\n".join(KEYS[1::2])}
    dlcache.build(write(write_files(source, KEYS), lists), cache)
    assert splits(cache) == {"train": KEYS[::2], name: KEYS[1::2]}
