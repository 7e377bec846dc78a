"""ElasticTransform and GridDistortion, against OpenCV, torchvision and Albumentations."""

import albumentations as A
import cv2
import numpy as np
import pytest
import torch
from distributions import agree, many, seed_references
from scenes import smooth_image, write
from torchvision.transforms import v2

import dlcache
from dlcache import fields
from dlcache import transforms as T

HEIGHT, WIDTH = 96, 113
# Each pixel holds its own x and y, so a bent copy shows where each pixel was taken from.
PLACES = np.indices((HEIGHT, WIDTH), "f4")[::-1]
SCHEMA = {
    "image": fields.Image(),
    "places": fields.Image("float32", 2),
    "mask": fields.Mask("int32"),
    "keypoints": fields.Keypoints((None, 20)),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    points = np.random.default_rng(0).uniform(25, 70, (1, 20, 3))
    sample = {
        "image": smooth_image(HEIGHT, WIDTH),
        "places": PLACES.transpose(1, 2, 0),
        "mask": np.arange(HEIGHT * WIDTH).reshape(HEIGHT, WIDTH),
        "keypoints": points,
    }
    return write(tmp_path_factory.mktemp("places"), [sample], SCHEMA)


def displacements(data, step, count):
    return many(data, [step], count, fields=["places"])["places"] - PLACES


@pytest.mark.parametrize(
    "step",
    [
        T.ElasticTransform(80, 5),
        T.ElasticTransform((900, 300), (20, 9)),
        T.GridDistortion(4, 0.5, p=1),
    ],
)
def test_image_mask_and_points_all_follow_one_map(data, step):
    batch = many(data, [step], 8)
    for i, (xs, ys) in enumerate(batch["places"]):
        inside = (xs > 0) & (xs < WIDTH - 1) & (ys > 0) & (ys < HEIGHT - 1)
        assert np.abs(batch["places"][i] - PLACES)[:, inside].max() > 1
        theirs = cv2.remap(data[0]["image"], xs, ys, cv2.INTER_LINEAR).transpose(2, 0, 1)
        assert np.abs(batch["image"][i].astype(int) - theirs)[:, inside].max() <= 2
        rows, columns = np.divmod(batch["mask"][i], WIDTH)
        assert np.maximum(np.abs(rows - ys), np.abs(columns - xs))[inside].max() <= 0.51
        points = (batch["keypoints"][i : i + 1, :, :2] - 0.5).astype("f4")
        shown = cv2.remap(np.dstack([xs, ys]), points, None, cv2.INTER_LINEAR) + 0.5
        np.testing.assert_allclose(shown, data[0]["keypoints"][..., :2], atol=0.25)


def describe_field(moves):
    """Returns displacements far from the edges, and their changes over 2 and 8 pixels."""
    centre = moves[:, :, 48, 56]
    others = [moves[:, :, 48, 58], moves[:, :, 48, 64], moves[:, :, 50, 56], moves[:, :, 56, 56]]
    return np.hstack([np.abs(centre), *(np.abs(other - centre) for other in others)])


@pytest.mark.parametrize(("alpha", "sigma"), [(50, 5), (9, 1.5)])
def test_elastic_displacements_are_distributed_as_torchvisions(data, alpha, sigma):
    seed_references()
    reference, image = v2.ElasticTransform(float(alpha), float(sigma)), torch.empty(1, 64, 64)
    fields = torch.cat([reference.make_params([image])["displacement"] for _ in range(40)])
    theirs = (fields * 32).permute(0, 3, 1, 2).numpy()[..., 16:-16, 16:-16]

    def deviations(moves):
        changes = [moves[..., 3:] - moves[..., :-3], moves[..., 8:, :] - moves[..., :-8, :]]
        return [np.sqrt((values**2).mean()) for values in (moves, *changes)]

    for factors in ((1, 1), (1.3, 1), (1.3, 1.3)):
        step = T.ElasticTransform(alpha * factors[0], sigma * factors[1])
        ours = deviations(displacements(data, step, 100)[..., 16:-16, 16:-16])
        assert (ours == pytest.approx(deviations(theirs), rel=0.08)) == (factors == (1, 1))


def test_elastic_displacements_are_distributed_as_albumentations(data):
    reference = A.Compose([A.ElasticTransform(120, 6, p=1)], seed=0)[0]
    drawn = [
        reference.get_params_dependent_on_data({"shape": (HEIGHT, WIDTH)}, {}) for _ in range(400)
    ]
    theirs = describe_field(np.array([[maps["map_x"], maps["map_y"]] for maps in drawn]) - PLACES)
    for alpha, sigma in ((120, 6), (170, 6), (180, 9)):
        ours = displacements(data, T.ElasticTransform(alpha, sigma, method="albumentations"), 1500)
        assert agree(describe_field(ours), theirs) == (alpha == 120)


@pytest.mark.parametrize("normalized", [True, False])
def test_grid_displacements_are_distributed_as_albumentations(data, normalized):
    reference = A.Compose([A.GridDistortion(4, normalized=normalized, p=1)], seed=0)[0]
    drawn = [
        reference.get_params_dependent_on_data({"shape": (HEIGHT, WIDTH)}, {}) for _ in range(500)
    ]
    theirs = np.array([[maps["map_x"], maps["map_y"]] for maps in drawn]) - PLACES
    # The middles of bands, since it repeats a pixel where two of them meet.
    middles = (..., [12, 36, 60], [14, 42, 70])
    for limit in (0.3, 0.15):
        ours = displacements(data, T.GridDistortion(4, limit, normalized=normalized, p=1), 1000)
        assert agree(ours[middles] + 0.5, theirs[middles]) == (limit == 0.3)


def test_a_grid_with_equal_bands_is_within_a_pixel_of_albumentations(data):
    arguments = {"num_steps": 4, "distort_limit": (-0.2, -0.2), "normalized": False, "p": 1}
    theirs = A.GridDistortion(**arguments)(image=PLACES.transpose(1, 2, 0).copy())["image"]
    ours = displacements(data, T.GridDistortion(**arguments), 1)[0] + PLACES
    assert np.abs(ours - theirs.transpose(2, 0, 1))[..., :112].max() <= 1


def test_no_matrix_is_given_for_a_bent_image(data):
    with pytest.raises(ValueError, match="no matrix describes"):
        dlcache.Loader(data, transforms=[T.GridDistortion()], matrix=True)


def test_rough_steps_in_a_row_add_few_vertices(tmp_path):
    square = np.c_[[[9, 9], [200, 9], [200, 200], [9, 200]], np.zeros((4, 2))]
    data = write(tmp_path, [{"mask": np.zeros((256, 256), int), "polygons": square}])
    batch = dlcache.Loader(data, transforms=[T.ElasticTransform(200, 0)] * 3, seed=0).peek()
    assert 100 < len(batch["polygons"]) < 8000
