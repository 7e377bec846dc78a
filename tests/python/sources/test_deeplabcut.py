import csv
import shutil

import layouts
import numpy as np
import pytest
from compiling import encode, real_data
from labelling import assert_near, changes, compiled, follow, notices, refusal, write
from PIL import Image

CONFIG = "scorer: Ann\nproject_path: D:\\mice\nbodyparts: [nose, tail]\n"
HEADER = "scorer,Ann,Ann,Ann,Ann\nbodyparts,nose,nose,tail,tail\ncoords,x,y,x,y\n"
FRAME = "labeled-data/01/a.png"
TABLE = HEADER + f"{FRAME},10.5,30,100,90\n"
POINTS = [[[11, 30.5, 2], [100.5, 90.5, 2]]]


def project(folder, table=TABLE, config=CONFIG, **more):
    files = {"config.yaml": config, "labeled-data/01/CollectedData_Ann.csv": table, FRAME: None}
    return write(folder, files | more)


@pytest.mark.parametrize(
    "given", ["", "config.yaml", "labeled-data/01", "labeled-data/01/CollectedData_Ann.csv"]
)
def test_points_move_to_pixel_centres_and_get_a_box(source, cache, given):
    report, data = compiled(project(source) / given, cache, long_side=100)
    assert_near(data[FRAME]["keypoints"], np.multiply(POINTS, [0.5, 0.5, 1]))
    assert_near(data[FRAME]["boxes"], [[0, 5.25, 60.25, 50]])
    assert report["metadata"] == {"individuals": ["animal"], "keypoint_names": ["nose", "tail"]}


@pytest.mark.parametrize(
    "table",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace("10.5", "10,5"),
        TABLE.replace(",", "\t").rstrip(),
        'My "mice\n,,,,\n' + HEADER.upper() + f'\n,,,,\n"{FRAME}", "10.5" ,30,100,9e1,,\n',
        TABLE.replace(FRAME, "C:\\old\\labeled-data\\01\\a.png"),
        "scorer,,,A,A,A,A\nbodyparts,,,nose,nose,tail,tail\ncoords,,,x,y,x,y\n"
        "labeled-data,01,a.png,10.5,30,100,90",
        "scorer,,,A,A,A,A\nbodyparts,,,nose,nose,tail,tail\ncoords,,,x,y,x,y\n"
        "labeled-data,1,a.png,10.5,30,100,90",
        "scorer,A,A,A,A,A\nbodyparts,tail,tail,tail,nose,nose\ncoords,x,y,likelihood,y,x\n"
        f"{FRAME},100,90,0.9,30,10.5",
    ],
)
def test_every_form_of_the_table_gives_the_same_points(source, cache, table):
    assert_near(compiled(project(source, table), cache)[1][FRAME]["keypoints"], POINTS)


@pytest.mark.parametrize("cells", [",", "NaN,5", "5,", "0,5", "200,5", "5,-3"])
def test_a_point_that_is_missing_or_not_inside_the_frame_is_absent(source, cache, cells):
    report, data = compiled(project(source, HEADER + f"{FRAME},{cells},100,90"), cache)
    assert_near(data[FRAME]["keypoints"], [[[0, 0, 0], POINTS[0][1]]])
    outside = cells in ("0,5", "200,5", "5,-3")
    assert changes(report) == ({"outside_keypoints_left_out": 1} if outside else {})


def test_individuals_keep_their_identity_and_unique_points_stand_apart(source, cache):
    config = (
        "scorer: Ann\nmultianimalproject: true\nbodyparts: MULTI!\nindividuals: [m1, m2, m3]\n"
        "multianimalbodyparts: [nose]\nuniquebodyparts: [left_port, right_port]\n"
    )
    table = (
        "scorer,A,A,A,A,A,A,A,A\nindividuals,m3,m3,m1,m1,m2,m2,single,single\n"
        "bodyparts,nose,nose,nose,nose,nose,nose,right_port,right_port\ncoords,x,y,x,y,x,y,x,y\n"
        f"{FRAME},30,31,,,20,21,7,8\nlabeled-data/01/b.png,,\n"
    )
    report, data = compiled(
        project(source, table, config, **{"labeled-data/01/b.png": None}), cache
    )
    full, empty = data.values()
    assert (full["individuals"].tolist(), full["categories"].tolist()) == ([1, 2], [0, 0])
    assert_near(full["keypoints"], [[[20.5, 21.5, 2]], [[30.5, 31.5, 2]]])
    assert_near(full["unique_keypoints"], [[0, 0, 0], [7.5, 8.5, 2]])
    assert (empty["keypoints"].shape, empty["unique_keypoints"].any()) == ((0, 1, 3), False)
    assert report["metadata"]["unique_flip_index"] == [1, 0]


@pytest.mark.parametrize(
    ("names", "twins"),
    [
        ("leftwing, upright, rightwing", [2, 1, 0]),
        ("LeftEar, RightEar, LF_paw, RF_paw, eyeR, eyeL", [1, 0, 3, 2, 5, 4]),
        ("left_ear, right_ear, left_paw", None),
        ("head", None),
    ],
)
def test_mirror_twins_come_from_names_that_all_pair_up(source, cache, names, twins):
    config = f"scorer: Ann\nbodyparts: [{names}, nose]"
    report = compiled(project(source, config=config), cache)[0]
    assert report["metadata"].get("flip_index") == (twins and [*twins, len(twins)])
    assert 'the configuration does not list: "tail"' in notices(report)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (HEADER + f"{FRAME},1,x,3,4", 'line 4: "x" in column 3 is not a number'),
        (HEADER + f"{FRAME},10,5,30,100,90", "line 4: the row has 6 cells"),
        (HEADER + f"{FRAME},10,5", "line 4: the row has 3 cells"),
        (HEADER + f'{FRAME},"1,050",3,4,5', "a thousands separator"),
        (HEADER + f'\n{FRAME},"1,2,3,4\n\n', "line 5: a quotation mark"),
        (TABLE.replace("x,y,x,y", "x,y,x,x"), "line 3: column 5 repeats"),
        (TABLE.replace("coords", "axes"), 'line 3: a header row starts with "axes"'),
        ("a,b\n1,2", "does not have DeepLabCut's header rows"),
    ],
)
def test_a_bad_table_is_named_with_its_line(source, cache, table, cause):
    message = refusal(project(source, table), cache)
    assert "CollectedData_Ann.csv" in message
    assert cause in message


def test_tables_that_are_not_read_are_reported(source, cache):
    others = ["01/CollectedData_Ann.h5", "02/CollectedData_Ann.h5", "03/CollectedData_Bob.csv"]
    project(source, **{f"labeled-data/{name}": "" for name in others})
    assert (
        '02/CollectedData_Ann.h5": dlcache cannot read HDF5 labels, and there is no CSV file of '
        "the same name" in refusal(source, cache)
    )
    report = compiled(source, cache, on_error="skip")[0]
    assert (report["samples"], len(report["build"]["skipped"])) == (1, 1)
    assert "CollectedData_Bob.csv" in notices(report)


@pytest.mark.parametrize(
    "config",
    [
        "dlc-reaching/config.yaml",
        "dlc-montblanc/config.yaml",
        "dlc-csv-variants/golden_mouse-shaokai-2022-10-19/config.yaml",
        "dlc-csv-variants/sleap-fixtures/madlc_230_config.yaml",
    ],
)
def test_real_points_equal_the_cells_of_the_table(source, cache, config):
    shutil.copytree(real_data(config).parent, source, copy_function=shutil.copyfile)
    table = next(source.glob("labeled-data/*/CollectedData_*.csv"))
    lines = list(csv.reader(table.read_text().splitlines()))
    index = next(line for line in lines if line[0] == "coords").index("x")
    end = lines[1].index("single") if "single" in lines[1] else None
    rows = {"/".join(r[:index]): r[index:end] for r in lines if r[0].startswith("labeled-data")}
    frame = encode(Image.new("L", (1500, 1350)))
    write(source, {key: frame for key in rows if not (source / key).exists()})
    report, data = compiled(source, cache, size="64x64")
    owners = (
        list(dict.fromkeys(lines[1][index:end])) if lines[1][0] == "individuals" else ["animal"]
    )
    assert rows.keys() == data.keys()
    for key, cells in rows.items():
        sample = data[key]
        size = sample["original_size"][::-1]
        points = np.array([float(cell or "nan") for cell in cells])
        points = points.reshape(-1, sample["keypoints"].shape[1], 2)
        seen = ((points > 0) & (points < size)).all(2, keepdims=True)
        expected = np.where(seen, (points + 0.5) * 64 / size, 0)[seen.any((1, 2))]
        assert_near(sample["keypoints"][..., :2], expected)
        names = [report["metadata"]["individuals"][number] for number in sample["individuals"]]
        assert names == [owners[number] for number in np.flatnonzero(seen.any((1, 2)))]


@pytest.mark.parametrize("name", ["dlc", "madlc", "maudlc"])
def test_real_tables_give_the_same_cache_in_both_index_forms(cache, name):
    folder = real_data("dlc-csv-variants/sleap-fixtures/labeled-data/video")
    old, new = (compiled(folder / f"{name}_testdata{v}.csv", cache)[0] for v in ("", "_v2"))
    assert (old["id"], old["samples"]) == (new["id"], 4)


def test_projects_in_a_wrapper_folder_are_found_and_never_joined(source, cache):
    write(source / "mice", layouts.deeplabcut("a", "nose"))
    alone = compiled(source / "mice", cache)[1]
    assert list(compiled(source, cache)[1]) == list(alone)
    write(source / "rats", layouts.deeplabcut("b", "nose"))
    assert [[key[-5:] for key in data] for data in follow(source, cache)] == [["a.png"], ["b.png"]]
