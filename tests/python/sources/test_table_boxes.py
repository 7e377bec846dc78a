"""Tables with a row for each box."""

import pytest
from labelling import assert_near, changes, compiled, follow, notices, refusal, write

IMAGES = {"images/a.png": None, "images/b.png": None}
HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
ROWS = "a.png,200,100,dog,10,20,50,60\nb.png,200,100,cat,0,0,9,9\na.png,200,100,cat,1,2,3.5,4\n"


def test_an_image_s_rows_become_its_boxes(source, cache):
    write(source, IMAGES | {"labels.csv": HEADER + ROWS})
    report, data = compiled(source, cache, short_side=50)
    assert (report["classes"], list(data)) == (["cat", "dog"], list(IMAGES))
    assert_near(data["images/a.png"]["boxes"], [[5, 10, 25, 30], [0.5, 1, 1.75, 2]])
    assert data["images/a.png"]["categories"].tolist() == [1, 0]


@pytest.mark.parametrize(
    "text", [HEADER + "a.png,200,100,{},10,20,50,60", "a.png,10,20,50,60,{}\nb.png,,,,,"]
)
def test_roboflow_s_two_tables_of_boxes_are_read_with_their_splits(source, cache, text):
    for split, name in [("train", "dog"), ("valid", "cat")]:
        files = {"a.png": None, "b.png": None, "_annotations.csv": text.format(name)}
        write(source / split, files)
    report, data = compiled(source, cache)
    assert set(report["splits"]) == {"train", "val"}
    assert [data[f"{split}/a.png"]["categories"][0] for split in ("train", "valid")] == [1, 0]
    assert_near(data["train/a.png"]["boxes"], [[10, 20, 50, 60]])
    assert all(len(one["boxes"]) == 0 for key, one in data.items() if key.endswith("b.png"))


def test_the_corners_may_come_in_any_order_and_without_a_class(source, cache):
    rows = "image,X_Min,X_Max,Y_Min,Y_Max,score\na,10,205,20,60,0.5\nb,1,2,3,4,0.7"
    report, data = compiled(write(source, IMAGES | {"boxes.csv": rows}), cache)
    assert (report["classes"], changes(report)) == (["object"], {"boxes_clipped": 1})
    assert_near(data["images/a.png"]["boxes"], [[10, 20, 200, 60]])
    assert 'ignored the column "score"' in notices(report)


def test_each_column_that_could_be_the_class_gets_a_command(source, cache):
    rows = "file,kind,colour,xmin,ymin,xmax,ymax\na,car,red,1,2,9,9\nb,van,blue,1,2,9,9"
    results = follow(write(source, IMAGES | {"boxes.csv": rows}), cache)
    assert [data["images/a.png"]["categories"][0] for data in results] == [1, 0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.png,200,100,dog,0.1,0.2,0.5,0.6", "line 5"),
        ("a.png,200,100,dog,50,20,10,60", "line 5: the box's xmax or ymax"),
        ("a.png,200,100,dog,10,,50,60", 'line 5: "" in the column "ymin"'),
        ("a.png,200,100,,10,20,50,60", "line 5: the box has no class"),
        ("c.png,400,300,dog,10,20,50,60", "400x300"),
    ],
)
def test_a_bad_row_costs_its_whole_image(source, cache, row, cause):
    write(source, IMAGES | {"images/c.png": None, "labels.csv": HEADER + ROWS + row})
    assert cause in refusal(source, cache)
    assert f"images/{row[:5]}" not in follow(source, cache)[-1]
