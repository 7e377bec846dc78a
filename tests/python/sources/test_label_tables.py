import pytest
from labelling import compiled, notices, refusal, write

IMAGES = {"images/a.png": None, "images/b, c.png": None}


def table(folder, text):
    return write(folder, IMAGES | {"labels.csv": text}) / "labels.csv"


def labels(data):
    return [int(sample["label"]) for sample in data.values()]


@pytest.mark.parametrize(
    "text",
    [
        'path,label\nimages/a.png,dog\n"images/b, c.png",cat\n',
        '\ufeffMy pets\r\n;\r\nClass;File Name\r\n"dog";a.png\r\n;\r\n cat ;b, c.png',
        "sep=\t\npath\tlabel\t\nimages\\a.png\tdog\t\npath\tlabel\t\n./images/b, c.png\tcat\t\n",
        'id,breed\ra,dog\r"b, c",cat\r',
        'a.png,dog\n"b, c.png",cat',
        ',image,class_id,label\n0,a.png,7,dog\n1,"b, c.png",8,cat',
    ],
)
def test_a_table_as_people_save_it_gives_the_same_labels(source, cache, text):
    report, data = compiled(table(source, text), cache)
    assert (list(data), labels(data), report["classes"]) == (list(IMAGES), [1, 0], ["cat", "dog"])


def test_classes_that_are_spelled_nearly_alike_get_a_notice(source, cache):
    report = compiled(table(source, "path;label\na.png;dog\nb, c.png;Dog."), cache)[0]
    assert (
        '"Dog." and "dog" are spelled almost the same, but are stored as different classes'
        in notices(report)
    )


def test_whole_numbers_keep_their_values(source, cache):
    report, data = compiled(table(source, "path;label\na.png;10\nb, c.png;2.0"), cache)
    assert (labels(data), report["classes"][10]) == ([10, 2], "10")


@pytest.mark.parametrize("cell", ["1E+01", "1.000000e+01", "10,0", "10,000"])
def test_a_whole_number_may_be_formatted(source, cache, cell):
    assert labels(compiled(table(source, f"path;label\na.png;{cell}"), cache)[1]) == [10]


@pytest.mark.parametrize("cell", ["none yet", "\uff11", "1\u00a0200"])
def test_a_name_among_numbers_gets_a_notice(source, cache, cell):
    report = compiled(table(source, f"path;label\na.png;7\nb, c.png;{cell}"), cache)[0]
    assert 'such as "7" may therefore get a different class index' in notices(report)


@pytest.mark.parametrize("cell", ["n/a", "NA", "?", "-1"])
def test_a_word_for_an_absent_number_is_no_label(source, cache, cell):
    data = compiled(table(source, f"path;label\na.png;7\nb, c.png;{cell}"), cache)[1]
    assert labels(data) == [7, -1]


def test_a_column_gives_the_split_and_an_empty_label_is_none(source, cache):
    table(source, "path;label;split\na.png;dog;Validation\nb, c.png;;test")
    report, data = compiled(source, cache)
    assert (report["splits"], labels(data)) == ({"val": 1, "test": 1}, [0, -1])
    assert "label -1" in notices(report)


def test_a_table_for_each_split_is_read_from_their_folder(source, cache):
    for split, label in [("train", "dog"), ("test", "cat")]:
        write(source, {f"{split}.csv": f"file,label\na.png,{label}", f"{split}/a.png": None})
    report, data = compiled(source, cache)
    assert (list(data), labels(data)) == (["test/a.png", "train/a.png"], [0, 1])
    assert report["build"]["counts"] == {"classes": [1, 1]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\na.png,dog\n\nx.png,cat", "line 4: the file"),
        ("path,label\na.png,dog,cat", "line 2: the row has 3 cells"),
        ('path,label\na.png,"1,000"', "a thousands separator"),
        ("path;label\na.png;1.000", "a thousands separator"),
        ("path,label\na.png,#REF!", "a spreadsheet error"),
        ("path,label\na.png,café".encode("cp1252"), "line 2: the name"),
        ("path,label\na.png,dog".encode("utf-16"), "UTF-16"),
        ('path,label\na.png,"dog\n', "line 2: a quotation mark"),
        ("path,class,category\na.png,dog,pet", "could be the label"),
        ("filename,class,xmin,ymin\na.png,dog,1,2", "contains boxes"),
        ("one,two,three\na.png,dog,1", "could be the label"),
        ("path,label\na.png" + "," * 70_000, "more than 65536 cells"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_table_is_refused_with_its_cause(source, cache, text, cause):
    assert cause in refusal(table(source, text), cache)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("abc", "line 2: the row has 3 cells, but the first row has 2"),
        ("xyz", '"labels.csv" may contain labels, in a form that dlcache cannot read'),
    ],
    ids=["present", "missing"],
)
def test_paths_past_the_end_of_a_short_header_are_refused(source, cache, names, cause):
    rows = [f"{number},cat,{name}.png" for number, name in enumerate(names, 1)]
    images = dict.fromkeys(["a.png", "b.png", "c.png"])
    write(source, images | {"labels.csv": "\n".join(["label,file", *rows])})
    assert cause in refusal(source, cache)
