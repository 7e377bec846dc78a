"""The native targets against DeepLabCut's generators."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from deeplabcut.pose_estimation_pytorch import PoseDataset, PoseDatasetParameters
from deeplabcut.pose_estimation_pytorch.models.target_generators import TARGET_GENERATORS
from pose_projects import CROP, flat, open_stage, random_model

from dlcache.integrations.deeplabcut._targets import PREPARED, Generator, replace_generators

ANIMALS, PARTS, UNIQUE = 5, 4, 3
HEAT = {"num_heatmaps": PARTS, "pos_dist_thresh": 17}
GAUSSIAN = {"type": "HeatmapGaussianGenerator", **HEAT}
PLATEAU = {"type": "HeatmapPlateauGenerator", **HEAT}
LIMBS = {"type": "PartAffinityFieldGenerator", "graph": [[0, 1], [3, 1], [2, 0]], "width": 20}
IDENTITY = {"num_heatmaps": ANIMALS, "heatmap_mode": "INDIVIDUAL", "generate_locref": False}
GENERATORS = {
    "dekr": {"type": "DEKRGenerator", "num_joints": PARTS, "pos_dist_thresh": 17},
    "narrow dekr": {"type": "DEKRGenerator", "num_joints": PARTS, "pos_dist_thresh": 8},
    "gaussian": GAUSSIAN,
    "masked gaussian": GAUSSIAN | {"gradient_masking": True, "background_weight": 0.25},
    "unique": GAUSSIAN | {"num_heatmaps": UNIQUE, "label_keypoint_key": "keypoints_unique"},
    "plateau": PLATEAU | {"locref_std": 3},
    "identity": PLATEAU | IDENTITY,
    "gaussian identity": GAUSSIAN | IDENTITY | {"generate_locref": True, "gradient_masking": True},
    "limbs": LIMBS,
    "plateau and limbs": {"type": "SequentialGenerator", "generators": [PLATEAU, LIMBS]},
}


def assert_same_targets(ours, stock):
    ours, stock = flat(ours), flat(stock)
    assert ours.keys() == stock.keys()
    for name, expected in stock.items():
        torch.testing.assert_close(ours[name], expected.float(), rtol=0, atol=1e-5)


def crowded_labels(rng, with_centres, side):
    """Overlapping animals, some off the map, with whole, hidden, lost and undefined points."""

    def points(*shape):
        places = rng.uniform(0, side, (*shape[:-1], 1, 2)) + rng.uniform(-30, 30, (*shape, 2))
        places[::2] = 2 * (places[::2] / 2).round()
        visibility = rng.choice([2, 2, 2, 2, 1, 0, -1], (*shape, 1))
        places[(visibility == 0) & (rng.random(places.shape) < 0.5)] = np.nan
        return np.concatenate([places, visibility], -1)

    keypoints = points(6, ANIMALS, PARTS)
    keypoints[0, 1, :2] = keypoints[0, 0, :2]
    keypoints[1, 0, 1] = keypoints[1, 0, 0]
    keypoints[2, 2:] = 0
    if with_centres:
        keypoints = np.stack([PoseDataset.add_center_keypoints(poses) for poses in keypoints])
    identities = [rng.permutation(ANIMALS + 2)[:ANIMALS].clip(1) - 2 for _ in keypoints]
    return {
        "keypoints": torch.tensor(keypoints).float(),
        "keypoints_unique": torch.tensor(points(6, UNIQUE)).float(),
        "area": torch.tensor(rng.choice([1, 900, 900, 2500.5], (6, ANIMALS))).float(),
        "individual_ids": torch.tensor(np.stack(identities)),
    }


def native_twin(generator, stride, with_centres):
    parameters = PoseDatasetParameters([""] * PARTS, [""] * UNIQUE, [""] * ANIMALS, with_centres)
    head = SimpleNamespace(target_generator=generator)
    model = SimpleNamespace(heads={"head": head}, get_stride=lambda name: stride)
    made = replace_generators(model, parameters, ANIMALS)
    return head.target_generator, made


@pytest.mark.parametrize(("stride", "size"), [(4.0, (20, 23)), (8.0, (61, 59)), (3, (30, 25))])
@pytest.mark.parametrize("name", GENERATORS)
def test_targets_equal_the_generators_on_awkward_labels(name, stride, size):
    stock, with_centres = TARGET_GENERATORS.build(GENERATORS[name]), "dekr" in name
    ours, made = native_twin(TARGET_GENERATORS.build(GENERATORS[name]), stride, with_centres)
    assert made
    outputs = dict.fromkeys(["heatmap", "locref", "offset", "paf"], torch.zeros(6, 1, *size))
    for seed in range(3):
        labels = crowded_labels(np.random.default_rng(seed), with_centres, stride * size[0])
        assert_same_targets(ours(stride, outputs, labels), stock(stride, outputs, labels))


def test_another_generator_is_left_in_place_with_a_notice(caplog):
    stock = TARGET_GENERATORS.build(GAUSSIAN | {"num_heatmaps": PARTS + 3})
    assert native_twin(stock, 4, False) == (stock, [])
    assert "HeatmapGaussianGenerator is not supported natively" in caplog.text


@pytest.mark.parametrize(
    ("name", "net_type", "on_request"),
    [
        ("single", "resnet_50", set()),
        ("multi", "resnet_50", set()),
        ("multi", "dekr_w18", {"identity"}),
        ("dlc-reaching", "resnet_50", set()),
        ("dlc-montblanc", "dekr_w18", set()),
    ],
)
def test_the_workers_draw_what_the_generators_would(
    projects, name, net_type, on_request, monkeypatch
):
    updates = {"data.train.hflip": True, **({} if name.startswith("dlc") else CROP)}
    stage = open_stage(projects(name, net_type), updates)
    model, stock = random_model(stage), random_model(stage)
    batches = stage.open("train", "cpu", model, stage.use_native_targets(model))
    drawn_late, draw = set(), Generator._draw
    monkeypatch.setattr(
        Generator, "_draw", lambda self, *rest: drawn_late.add(self.head) or draw(self, *rest)
    )
    with torch.no_grad():
        shapes = model(next(iter(batches))["image"][:1])
    for batch in [batch for _ in range(3) for batch in batches][:8]:
        outputs = {
            head: {key: value.expand(len(batch["path"]), -1, -1, -1) for key, value in own.items()}
            for head, own in shapes.items()
        }
        labels = batch["annotations"]
        assert labels[PREPARED]
        assert_same_targets(model.get_target(outputs, labels), stock.get_target(outputs, labels))
    assert drawn_late == on_request
