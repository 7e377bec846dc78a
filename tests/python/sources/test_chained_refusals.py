"""A refusal's commands work at once, even where the source leaves several things open."""

from labelling import commands, follow, refusal, write
from masking import painted, photos, saved, shape, tops

CAMERAS = ("left", "centre", "right")


def driving_log(source):
    """Three cameras' paths from another machine, the steering and the gear, without a header."""
    rows = [
        ",".join([*(rf"C:\run\IMG\{camera}_{n}.jpg" for camera in CAMERAS), f"0.{n}5", f"{n % 2}"])
        for n in range(4)
    ]
    images = photos(*(f"IMG/{camera}_{n}.jpg" for camera in CAMERAS for n in range(4)))
    return write(source, images | {"driving_log.csv": "\n".join(rows)})


def test_the_path_and_the_label_are_both_settled(source, cache):
    results = follow(driving_log(source), cache)
    assert {next(iter(data)) for data in results} == {f"IMG/{name}_0.jpg" for name in CAMERAS}
    labels = [
        [round(float(sample.get("label", -1)), 2) for sample in data.values()] for data in results
    ]
    assert [0.05, 0.15, 0.25, 0.35] in labels


def test_the_second_cause_is_named_and_unlikelier_readings_get_one_command(source, cache):
    message = refusal(driving_log(source), cache)
    assert 'any of the columns "4", "5" could be the label' in message
    paths = [command.split("--path-column ")[1][0] for command in commands(message)]
    assert sorted(map(paths.count, "123")) == [1, 1, 3]


def test_a_set_of_masks_in_colours_gets_the_option_for_those(source, cache):
    files = photos(*(f"images/{n}.png" for n in range(4)))
    for n in range(4):
        files[f"masks/{n}.png"] = saved(shape(255, n))
        files[f"annotations/{n}.png"] = painted(shape(1, n + 10), [(0, 0, 0), (0, 255, 0)])
    results = follow(write(source, files), cache)
    assert sorted(list(tops(data).values()) for data in results) == [[0, 1, 2, 3], [10, 11, 12, 13]]
