"""What a table's columns become: classes, sets of classes, real values and other fields."""

import json

import numpy as np
import pytest
from labelling import compiled, follow, notices, refusal, samples, write

import dlcache
from dlcache import transforms as T

NAMES = "abcd"


def table(source, header, cells, name="train.csv"):
    """One row for each of the images a to d."""
    rows = [f"{image}.png,{cell}" for image, cell in zip(NAMES, cells, strict=True)]
    images = {f"images/{image}.png": None for image in NAMES}
    return write(source, images | {name: "\n".join([header, *rows])})


def values(data, field="label"):
    return [np.asarray(sample[field]).tolist() for sample in data.values()]


def test_the_one_column_beside_the_paths_is_the_label_whatever_its_heading(source, cache):
    report, data = compiled(table(source, "photo,breed", ["pug", "akita", "pug", "chow"]), cache)
    assert (report["classes"], values(data)) == (["akita", "chow", "pug"], [2, 0, 2, 1])


@pytest.mark.parametrize(
    ("yes", "no"),
    [("1", "0"), ("1.0", "0.0"), ("True", "False"), ("1", ""), ("1", "-1"), ("yes", "no")],
)
def test_one_hot_columns_are_classes_in_their_order(source, cache, yes, no):
    rows = [",".join(yes if i == hot else no for i in range(3)) for hot in (2, 0, 1, 0)]
    report, data = compiled(table(source, "image,scab,healthy,rust", rows), cache)
    assert (report["classes"], values(data)) == (["scab", "healthy", "rust"], [2, 0, 1, 0])


def test_columns_of_flags_with_several_set_give_a_target(source, cache):
    report, data = compiled(table(source, "image,cat,dog", ["1,0", "1,1", "0,0", "0,1"]), cache)
    assert report["classes"] == ["cat", "dog"]
    assert values(data) == [[1, 0], [1, 1], [0, 0], [0, 1]]
    assert data["images/a.png"]["label"].dtype == np.float32


@pytest.mark.parametrize(
    "cell",
    [
        "rust scab",
        "scab|rust",
        "rust; scab",
        '"rust, scab"',
        "\"['rust', 'scab']\"",
        "\"('rust', 'scab')\"",
        "\"{'rust', 'scab'}\"",
    ],
)
def test_several_labels_in_a_cell_give_a_target(source, cache, cell):
    report, data = compiled(table(source, "image,labels", ["rust", "scab", cell, "well"]), cache)
    assert report["classes"] == ["rust", "scab", "well"]
    assert values(data) == [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_several_numbers_in_a_cell_keep_their_values(source, cache):
    data = compiled(table(source, "Id,Target", ["0 3", "1", "3 1 0", "3"]), cache)[1]
    assert values(data) == [[1, 0, 0, 1], [0, 1, 0, 0], [1, 1, 0, 1], [0, 0, 0, 1]]


def test_names_with_spaces_stay_one_class(source, cache):
    cells = ["traffic light", "stop sign", "car", "traffic light"]
    report, data = compiled(table(source, "image,label", cells), cache)
    assert (report["classes"], values(data)) == (
        ["car", "stop sign", "traffic light"],
        [2, 1, 0, 2],
    )


def test_cells_that_may_be_one_name_or_several_are_refused_with_both_readings(source, cache):
    table(source, "image,label", ["red car", "red bus", "blue car", "blue bus"])
    assert "one class or a list of several" in refusal(source, cache)
    several, one = map(values, follow(source, cache))
    assert several == [[0, 0, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0], [1, 1, 0, 0]]
    assert one == [3, 2, 1, 0]


def test_fractions_are_a_real_valued_target(source, cache):
    report, data = compiled(table(source, "image,score", ["0.25", "10", "", "-1.5"]), cache)
    np.testing.assert_array_equal(values(data), [0.25, 10, np.nan, -1.5])
    assert dlcache.Dataset(cache).metadata["label_names"] == ["score"]
    assert "stored the label NaN for 1 unlabelled image" in notices(report)


def test_several_columns_of_fractions_are_one_target(source, cache):
    data = compiled(table(source, "image,yaw,pitch", ["0.5,1", "1,2.5", "2,3", "3,4"]), cache)[1]
    assert values(data) == [[0.5, 1], [1, 2.5], [2, 3], [3, 4]]


def test_whole_numbers_are_real_values_when_the_user_says_so(source, cache):
    data = compiled(table(source, "image,age", [31, 4, 70, 31]), cache, label_type="real")[1]
    assert values(data) == [31, 4, 70, 31]
    assert data["images/a.png"]["label"].dtype == np.float32


def test_mixup_mixes_a_table_s_targets(source, cache):
    dlcache.build(table(source, "image,cat,dog", ["1,0", "1,1", "0,0", "0,1"]), cache, quiet=True)
    data = dlcache.Dataset(cache)
    batch = next(iter(dlcache.Loader(data, batch_size=4, transforms=[T.MixUp(1.0)], seed=1)))
    mixed = np.asarray(batch["label"])
    assert mixed.shape == (4, 2)
    assert ((mixed > 0) & (mixed < 1)).any()


def test_other_columns_are_kept_as_fields(source, cache):
    cells = ["cat,17,0.5,007,Oslo", "dog,17,,12,", "cat,18,2,13,Rome", "dog,19,3,14,Rome"]
    data = compiled(table(source, "image,label,patient,dose,code,site", cells), cache)[1]
    assert values(data) == [0, 1, 0, 1]
    assert values(data, "patient") == [17, 17, 18, 19]
    np.testing.assert_array_equal(values(data, "dose"), [0.5, np.nan, 2, 3])
    assert values(data, "code") == ["007", "12", "13", "14"]
    assert values(data, "site") == ["Oslo", "", "Rome", "Rome"]


def test_a_column_with_the_name_of_one_of_our_fields_is_renamed(source, cache):
    data = compiled(table(source, "file,label,index", ["x,5", "y,6", "x,7", "y,8"]), cache)[1]
    assert values(data, "column_index") == [5, 6, 7, 8]


def test_a_changed_column_is_noticed_by_the_next_build(source, cache):
    for patient in (17, 18):
        table(source, "image,label,patient", [f"{label},{patient}" for label in "xyxy"])
        assert values(compiled(source, cache)[1], "patient") == [patient] * 4


def test_captions_are_text_and_not_classes(source, cache):
    captions = [f"A dog runs past {count} trees ." for count in range(4)]
    report, data = compiled(table(source, "image,caption", captions, "captions.txt"), cache)
    assert values(data, "caption") == captions
    assert not report["classes"]
    assert "label" not in data["images/a.png"]


def test_an_image_with_several_captions_is_a_sample_for_each(source, cache):
    rows = "image,caption\na.png,A dog .\na.png,A brown dog .\nb.png,A cat ."
    write(source, {"Images/a.png": None, "Images/b.png": None, "captions.txt": rows})
    dlcache.build(source, cache, quiet=True)
    assert [one["caption"] for one in dlcache.Dataset(cache)] == [
        "A dog .",
        "A brown dog .",
        "A cat .",
    ]


@pytest.mark.parametrize("extension", ["jsonl", "csv"])
def test_hugging_face_s_metadata_is_read_for_each_split(source, cache, extension):
    for split, label in [("train", "dog"), ("test", "cat")]:
        row = {"file_name": "a.png", "text": f"a {label} on a mat", "label": label}
        text = (
            json.dumps(row)
            if extension == "jsonl"
            else ",".join(row) + "\n" + ",".join(row.values())
        )
        write(source, {f"{split}/a.png": None, f"{split}/metadata.{extension}": text})
    report, data = compiled(source, cache)
    assert (report["splits"], values(data)) == ({"train": 1, "test": 1}, [0, 1])
    assert values(data, "text") == ["a cat on a mat", "a dog on a mat"]


def test_each_column_that_could_be_the_label_gets_a_command(source, cache):
    table(source, "image,colour,shape", ["red,box", "blue,box", "red,ball", "blue,ball"])
    assert "could be the label" in refusal(source, cache)
    neither, shape, colour = follow(source, cache)
    assert values(neither, "colour") == values(shape, "colour") == ["red", "blue"] * 2
    assert (values(shape), values(colour)) == ([1, 1, 0, 0], [1, 0, 1, 0])


def test_a_column_in_which_no_value_repeats_is_not_taken_for_classes(source, cache):
    rows = [f"{number}.png,{3 * number}" for number in range(10, 40)]
    write(source, {row[:6]: None for row in rows} | {"a.csv": "\n".join(["file,price", *rows])})
    assert "does not look like classes" in refusal(source, cache)
    classes, field, real = follow(source, cache)
    assert values(classes) == values(field, "price") == values(real) == list(range(30, 120, 3))


def test_a_number_that_may_be_two_classes_is_refused_with_both_readings(source, cache):
    real, several = map(values, follow(table(source, "image,y", ['"1,2"', 1, 2, 0]), cache))
    np.testing.assert_allclose(real, [1.2, 1, 2, 0])
    assert several == [[0, 1, 1], [0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_rows_that_give_one_image_several_classes_can_be_joined(source, cache):
    rows = "image,label\na.png,fire engine\nb.png,dog\na.png,dog"
    write(source, {"a.png": None, "b.png": None, "labels.csv": rows})
    assert "line 4" in refusal(source, cache)
    assert [values(data) for data in follow(source, cache)] == [[[1, 1], [1, 0]]]


def test_a_table_without_labels_can_be_compiled_without_them(source, cache):
    [data] = follow(table(source, "image,label", [""] * 4), cache)
    assert [set(sample) for sample in data.values()] == [{"image", "original_size"}] * 4


@pytest.mark.parametrize(
    ("header", "cell", "cause"),
    [
        ("filename,class,x,y,w,h", "cat,5,6,30,40", "contains boxes"),
        ("image_id,bbox", '"[1.0, 2.0, 30.0, 40.0]"', "contains boxes"),
        ("ImageId,PredictionString", "cat 1 2 30 40", "contains boxes"),
        ("ImageId,EncodedPixels", "1 3 10 5", "contains run-length masks"),
    ],
)
def test_boxes_and_masks_in_a_table_never_become_classes(source, cache, header, cell, cause):
    assert cause in refusal(table(source, header, [cell] * 4), cache)


def test_the_columns_can_be_named(source, cache):
    cells = ["b.png,x,one,p", "a.png,y,one,q", "d.png,x,two,q", "c.png,y,two,p"]
    table(source, "before,after,kind,part,label", cells)
    dlcache.build(source, cache, path_column="after", label_column="kind", split_column="part")
    assert {key: int(one["label"]) for key, one in samples(cache, "two").items()} == {
        "images/c.png": 1,
        "images/d.png": 0,
    }


def test_each_column_that_names_images_gets_a_command(source, cache):
    table(source, "left,right,label", ["b.png,x", "a.png,y", "d.png,x", "c.png,y"])
    assert sorted(map(values, follow(source, cache))) == [[0, 1, 0, 1], [1, 0, 1, 0]]


@pytest.mark.parametrize("option", ["path_column", "label_column", "split_column"])
def test_a_column_that_is_not_there_is_named(source, cache, option):
    assert '"breed"' in refusal(table(source, "image,label", "xyxy"), cache, **{option: "breed"})


def test_a_path_column_that_is_not_there_can_be_left_out(source, cache):
    [data] = follow(table(source, "image,label", "xyxy"), cache, path_column="photo")
    assert values(data) == [0, 1, 0, 1]


@pytest.mark.parametrize("other", ["patient", "patient_id", "kfold", "id", "date"])
def test_a_column_that_only_keeps_track_does_not_rival_the_label(source, cache, other):
    table(source, f"file,{other},finding", ["5,mole", "6,cyst", "7,mole", "8,cyst"])
    data = compiled(source, cache)[1]
    assert (values(data), values(data, other)) == ([1, 0, 1, 0], [5, 6, 7, 8])


def test_a_column_that_may_be_the_label_is_not_passed_over_for_its_heading(source, cache):
    table(source, "file,author,year", ["Goya,1800", "Goya,1810", "Klee,1920", "Klee,1920"])
    assert "could be the label" in refusal(source, cache)


@pytest.mark.parametrize("header", ["file,breed_id,breed", "file,class id,labels"])
def test_of_names_and_their_numbers_the_names_are_the_label(source, cache, header):
    report, data = compiled(table(source, header, ["7,pug", "9,chow"] * 2), cache)
    assert (report["classes"], values(data)) == (["chow", "pug"], [1, 0, 1, 0])


def test_a_fold_of_0_and_1_is_not_among_the_one_hot_columns(source, cache):
    table(source, "file,cat,dog,fold", ["1,0,0", "0,1,0", "1,0,1", "0,1,1"])
    data = compiled(source, cache)[1]
    assert (values(data), values(data, "fold")) == ([0, 1, 0, 1], [0, 0, 1, 1])


def test_a_one_hot_column_may_have_a_label_s_heading(source, cache):
    table(source, "file,bow,target,arrow,bale", ["0,1,0,0", "1,0,0,0", "0,0,0,1", "0,0,1,0"])
    assert values(compiled(source, cache)[1]) == [1, 0, 3, 2]


def test_fractions_under_headings_of_classes_are_one_target(source, cache):
    table(source, "file,Class1.1,Class1.2", ["0.25,0.75"] * 4)
    assert values(compiled(source, cache)[1]) == [[0.25, 0.75]] * 4


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"[0, 0, 0, 1]"', '"[0, 1, 0, 0]"'], [3, 1]),
        (["1 0 1", "0 0 0"], [[1, 0, 1], [0, 0, 0]]),
        (['"[0.5, 2]"', "[1. -1.]"], [[0.5, 2], [1, -1]]),
    ],
)
def test_a_vector_in_a_cell_is_read_as_columns_are(source, cache, cells, expected):
    assert values(compiled(table(source, "file,label", cells * 2), cache)[1]) == expected * 2


def test_minus_one_is_a_class_if_the_only_other_is_one(source, cache):
    report, data = compiled(table(source, "file,label", [-1, 1, 1, -1]), cache)
    assert (report["classes"], values(data)) == (["-1", "1"], [0, 1, 1, 0])


def test_a_caption_may_have_quotation_marks_inside(source, cache):
    captions = [f'Sign {number} says "stop" here' for number in range(4)]
    assert values(compiled(table(source, "file,text", captions), cache)[1], "text") == captions


def test_sentences_that_are_headed_label_are_not_taken_for_classes(source, cache):
    rows = {f"{number}.png": f"a photo of thing {number}" for number in range(20)}
    text = "file,label\n" + "".join(f"{name},{caption}\n" for name, caption in rows.items())
    data = follow(write(source, dict.fromkeys(rows) | {"a.csv": text}), cache)[-1]
    assert {key: sample["column_label"] for key, sample in data.items()} == rows


def test_tags_that_build_on_each_other_are_several_labels(source, cache):
    cells = ["clear wood", "clear wood road", "clear lake wood", "clear lake wood road"]
    report, data = compiled(table(source, "image,tags", cells), cache)
    assert report["classes"] == ["clear", "lake", "road", "wood"]
    assert values(data)[1] == [1, 0, 1, 1]


def test_long_names_with_capitals_are_not_captions(source, cache):
    names = [f"Aston Martin Virage Coupe {year}" for year in (1990, 2012)]
    names += ["Ford Ranger Super Cab", "Jeep Grand Cherokee Wagon"]
    dlcache.build(table(source, "file,car", names), cache, quiet=True)
    assert list(dlcache.Dataset(cache).classes) == names


def test_nan_in_json_lines_is_an_absent_value(source, cache):
    rows = [{"file_name": "a.png", "score": np.nan}, {"file_name": "NaN.png", "score": 0.5}]
    text = "\n".join(map(json.dumps, rows))
    data = compiled(write(source, {"a.png": None, "NaN.png": None, "metadata.jsonl": text}), cache)[
        1
    ]
    np.testing.assert_array_equal(values(data), [0.5, np.nan])


def test_grouped_thousands_among_fractions_are_an_error_with_its_line(source, cache):
    table(source, "file,score", ["0.25", '"1,234.5"', "3", "4"])
    assert 'line 3: the label "1,234.5" is not a number' in refusal(source, cache)


def test_a_table_whose_only_column_is_empty_is_refused(source, cache):
    assert "found no labels" in refusal(table(source, "file,score", [""] * 4), cache)


def test_three_one_hot_columns_with_a_label_s_heading_among_them_are_refused(source, cache):
    table(source, "image,target,decoy,empty", ["1,0,0", "0,1,0", "0,0,1", "0,1,0"])
    assert values(follow(source, cache)[-1]) == [0, 1, 2, 1]


@pytest.mark.parametrize("form", ["{}%", "{} kg", "${}", "{}°"])
def test_fractions_with_a_unit_are_not_taken_for_classes(source, cache, form):
    cells = [form.format(number) for number in (12.5, 3, 12.5, 7.25)]
    assert "numbers with a unit" in refusal(table(source, "image,label", cells), cache)
    assert values(follow(source, cache)[-1]) == [0, 1, 0, 2]


@pytest.mark.parametrize("names", [("v1.0", "v1.5"), ("10x", "40x"), ("1.5T", "CT")])
def test_names_with_numbers_in_them_are_classes(source, cache, names):
    assert compiled(table(source, "image,label", names * 2), cache)[0]["classes"] == list(names)


def listed(source, labels):
    rows = [f"{image}.png {label}" for image, label in zip(NAMES, labels * 2, strict=True)]
    return write(source, {f"{image}.png": None for image in NAMES} | {"list.txt": "\n".join(rows)})


def test_a_list_s_numbers_and_their_names_are_two_columns(source, cache):
    results = follow(listed(source, ["1 cat", "0 traffic light"]), cache)
    assert sorted(values(data) for data in results[1:]) == [[0, 1, 0, 1], [1, 0, 1, 0]]


def test_a_list_s_names_may_start_with_a_number(source, cache):
    report = compiled(listed(source, ["5 euro", "10 euro"]), cache, label_type="class")[0]
    assert report["classes"] == ["10 euro", "5 euro"]


def test_short_sentences_are_captions(source, cache):
    cells = ["A red car.", "The old barn.", "A wet dog.", "Some tall trees."]
    _, data = compiled(table(source, "photo,notes", cells), cache)
    assert values(data, "notes") == cells


def test_of_two_like_headings_the_path_is_the_one_that_is_spelt_so(source, cache):
    cells = [f"{name}.png,{label}" for name, label in zip("dcba", "0011", strict=True)]
    table(source, "file_name,filename,label", cells)
    assert [values(data) for data in follow(source, cache)] == [[1, 1, 0, 0], [0, 0, 1, 1]]


def test_four_numbers_without_headings_may_be_values(source, cache):
    rows = [f"{name}.png,-0.{n}5,0.5,{n},2.{n}" for n, name in enumerate(NAMES)]
    write(source, {f"{name}.png": None for name in NAMES} | {"log.csv": "\n".join(rows)})
    assert "If the numbers are not boxes" in refusal(source, cache)
    assert values(follow(source, cache)[-1]) == pytest.approx([-0.05, -0.15, -0.25, -0.35])
