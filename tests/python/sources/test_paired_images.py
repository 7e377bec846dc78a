"""Images that pair one to one are not stored as samples of their own unasked."""

import pytest
from labelling import compiled, follow, refusal, write
from masking import photos, saved, shape, tops


def drawings(form, value=255, first=0):
    return {form.format(n): saved(shape(value, first + n)) for n in range(4)}


@pytest.mark.parametrize(
    "forms",
    [
        ("{}.png", "{}_depth.png"),
        ("train/im_{}_input.png", "train/im_{}_target.png"),
        ("{}-clean.jpg", "{}-noisy.jpg"),
    ],
)
def test_an_input_and_its_target_in_one_folder_are_refused(source, cache, forms):
    write(source, photos(*(form.format(n) for form in forms for n in range(12))))
    assert "the images come in pairs" in refusal(source, cache)
    assert len(follow(source, cache)[0]) == 24


@pytest.mark.parametrize("endings", [("_left", "_right"), ("", "_flip")])
def test_views_and_copies_of_photographs_are_samples(source, cache, endings):
    write(source, photos(*(f"{n}{ending}.png" for ending in endings for n in range(4))))
    assert len(compiled(source, cache)[1]) == 8


def test_flat_images_beside_drawings_get_the_command_that_makes_them_masks(source, cache):
    write(source, drawings("{}.png", 90) | drawings("{}_roi.png", first=5))
    assert tops(follow(source, cache)[-1]) == {f"{n}.png": 5 + n for n in range(4)}


def test_drawings_in_a_folder_called_mask_may_be_a_class(source, cache):
    write(source, drawings("hat/{}.png") | drawings("mask/{}.png", first=9))
    as_classes, as_masks = follow(source, cache)
    assert [sample["label"] for sample in as_classes.values()] == [0] * 4 + [1] * 4
    assert tops(as_masks) == {f"{n}.png": 9 + n for n in range(4)}
