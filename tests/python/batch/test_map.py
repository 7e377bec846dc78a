"""`map=` and `batch_sampler=`."""

import numpy as np
import pytest
import torch
from samples import contents
from scenes import labelled_sample, write

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

STEPS = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(flip_index=())]


def make(data, kind=dlcache.Loader, **options):
    order = {} if "batch_sampler" in options else {"batch_size": 4, "shuffle": True}
    return kind(data, **order | {"seed": 1, "transforms": STEPS} | options)


def unchanged(sample, rng):
    return sample


def history(loader):
    seen = [*loader, loader.peek(), next(iter(loader)), loader.peek()]
    loader.set_epoch(7)
    loader.set_transforms([T.RandomCrop(9)])
    return contents([*seen, *loader]), len(loader)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    return write(
        tmp_path_factory.mktemp("labelled"), [labelled_sample(40, 50, i, i % 4) for i in range(10)]
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"drop_last": True, "num_workers": 0, "matrix": True},
        {"batch_sampler": [[3, 1, 3], [0], [9, 8]]},
        {"transforms": [*STEPS, T.RenderPolygons()]},
        {"transforms": [*STEPS, T.RenderPolygons(), T.PadInstances(5)]},
    ],
)
def test_a_map_that_changes_nothing_gives_the_native_batches(labelled, options):
    assert history(make(labelled, map=unchanged, **options)) == history(make(labelled, **options))


def test_a_map_sees_samples_as_the_dataset_gives_them(every_kind):
    seen = []
    list(dlcache.Loader(every_kind, map=lambda sample, rng: seen.append(sample) or sample))
    np.testing.assert_equal(seen, [sample | {"index": i} for i, sample in enumerate(every_kind)])


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_a_map_can_resize_drop_and_add(photos, memory_format):
    def step(sample, rng):
        return {"image": sample["image"][:9, :7], "draw": rng.random(), "name": "x"}

    options = {"map": step, "transforms": None, "memory_format": memory_format}
    batch = make(photos, DataLoader, **options).peek()
    assert batch.keys() == {"image", "draw", "name", "index"}
    assert batch["image"].shape == (4, 3, 9, 7)
    assert batch["image"].is_contiguous(memory_format=memory_format)
    assert len(batch["draw"].unique()) == 4
    assert torch.equal(
        make(photos, DataLoader, num_workers=0, **options).peek()["draw"], batch["draw"]
    )


def test_none_draws_another_sample_in_its_place_alone(photos):
    def even(sample, rng):
        return None if sample["label"] % 2 else sample

    plain, mapped = (
        np.concatenate([b["label"] for b in make(photos, map=f)]) for f in (None, even)
    )
    assert (mapped % 2 == 0).all()
    assert np.array_equal(mapped[plain % 2 == 0], plain[plain % 2 == 0])
    assert contents(make(photos, map=even)) == contents(make(photos, map=even, num_workers=0))


def test_a_map_that_never_returns_a_sample_ends_in_an_error(photos):
    with pytest.raises(dlcache.Error, match="None for 100 samples"):
        make(photos, map=lambda sample, rng: None).peek()


def test_an_exception_names_its_sample_and_spoils_only_its_own_batch(photos):
    batches = iter(
        make(photos, shuffle=False, map=lambda s, rng: s | {"x": 1 / (int(s["label"]) - 1)})
    )
    with pytest.raises(ZeroDivisionError) as raised:
        next(batches)
    assert raised.value.__notes__ == ["map raised this for sample 1 ('1.png')"]
    assert next(batches)["label"].tolist() == [4, 5, 6, 7]


def test_instances_that_fall_out_of_step_are_an_error(labelled):
    with pytest.raises(ValueError, match="a different number of instances"):
        list(make(labelled, map=lambda sample, rng: sample | {"boxes": sample["boxes"][:0]}))


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.transpose(2, 0, 1),
        lambda image: torch.from_numpy(image).permute(2, 0, 1)[:, :20, :9],
        lambda image: image.mean(2)[None],
        lambda image: np.tile(image, 2)[:16, :16].transpose(2, 0, 1),
        lambda image: np.tile(image, 3).transpose(2, 0, 1),
        lambda image: image[::2, ::2].mean(2)[None],
    ],
)
def test_a_map_that_puts_the_channels_first_is_refused(photos, change):
    with pytest.raises(ValueError, match="looks like channels x height x width"):
        make(photos, map=lambda sample, rng: {"image": change(sample["image"])}).peek()


@pytest.mark.parametrize("axes", [(3, 0, 1, 2), (0, 3, 1, 2)])
def test_a_map_that_puts_a_clips_channels_first_is_refused(tmp_path, axes):
    schema = {"image": dlcache.fields.Image(), "video": dlcache.fields.Array("int64", ())}
    with dlcache.Writer(tmp_path, schema) as out:
        for _ in range(5):
            out.add({"image": np.zeros((24, 24, 3), np.uint8), "video": 0})
    clips = dlcache.views.Clips(dlcache.Dataset(tmp_path), 5)
    loader = dlcache.Loader(
        clips, map=lambda s, rng: {"image": s["image"][:, :16, :16].transpose(axes)}
    )
    with pytest.raises(ValueError, match="looks like channels x height x width"):
        loader.peek()


@pytest.mark.parametrize("size", [(32, 32, 1), (32, 32, 40), (3, 8, 3), (16, 16, 6)])
def test_a_map_can_change_the_number_of_channels(photos, size):
    batch = make(photos, map=lambda sample, rng: {"image": np.zeros(size)}).peek()
    assert batch["image"].shape == (4, size[2], *size[:2])


@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "int32", "float64", "complex128"])
def test_what_a_map_returns_is_batched_as_numpy_would(photos, dtype, memory_format):
    results = []

    def step(sample, rng):
        image = sample["image"][::-1, ::2].astype(dtype)
        number = 1 if len(results) % 2 else 0.5
        tensor = torch.from_numpy(rng.random((2, 3))).T
        results.append({"image": image, "mixed": number, 7: [1, 2], "tensor": tensor})
        return results[-1]

    batch = make(photos, map=step, memory_format=memory_format).peek()
    expected = {name: np.stack([result[name] for result in results]) for name in results[0]}
    expected["image"] = expected["image"].transpose(0, 3, 1, 2)
    for name, array in expected.items():
        np.testing.assert_array_equal(batch[name], array, strict=True)


def test_instance_masks_that_a_map_makes_are_joined_like_the_other_instances(labelled):
    def step(sample, rng):
        return {"instance_masks": np.ones((len(sample["boxes"]), 4, 4)), "boxes": sample["boxes"]}

    batch = make(labelled, map=step, transforms=None, shuffle=False).peek()
    assert list(batch) == ["index", "instance_offsets", "instance_masks", "boxes"]
    assert batch["instance_masks"].shape == (0 + 1 + 2 + 3, 4, 4)


def test_an_empty_list_stands_for_no_instances(labelled):
    def step(sample, rng):
        return {"boxes": sample["boxes"].tolist() if sample["index"] == 1 else []}

    first, second = make(labelled, map=step, transforms=None, batch_sampler=[[0, 1, 2], [3]])
    assert first["instance_offsets"].tolist() == [0, 0, 1, 1]
    assert (first["boxes"].shape, second["boxes"].shape) == ((1, 4), (0, 4))
    assert second["boxes"].dtype == np.float32


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (
            lambda i: {"x": np.zeros(i)},
            r'"x" cannot be batched: sample 0 .* sample 1 .* \(1,\)',
        ),
        (lambda i: {"x": np.zeros((2,) * i)}, r'"x" cannot be batched: sample 0'),
        (
            lambda i: {"x": np.zeros((1,) * 9)},
            '"x" cannot be batched, because a value has the unsupported shape',
        ),
        (lambda i: {"x": None}, "'x' values that map returned: they must be numbers"),
        (lambda i: {"x": "a" if i else 1}, "'x' values that map returned"),
        (lambda i: {"boxes": 1.0}, "'boxes' values that map returned"),
        (
            lambda i: {"boxes": np.zeros((1, 4)), "instance_offsets": 1},
            "would have two entries named",
        ),
        (
            lambda i: {"image": np.zeros((32, 32))},
            r"must have the shape \(height, width, channels\)",
        ),
        (lambda i: {f"x{i}": 1}, "the same keys"),
    ],
)
def test_results_that_make_no_batch_are_refused(labelled, result, message):
    loader = make(labelled, shuffle=False, map=lambda sample, rng: result(int(sample["index"])))
    with pytest.raises(ValueError, match=message):
        loader.peek()


def test_a_configuration_asks_for_its_map(photos):
    loader = make(photos, map=unchanged)
    with pytest.raises(ValueError, match="Pass map= to from_config"):
        dlcache.Loader.from_config(loader.config())
    assert dlcache.Loader.from_config(loader.config(), map=unchanged).config() == loader.config()


@pytest.mark.parametrize("function", [None, unchanged])
def test_a_batch_sampler_is_read_again_for_each_epoch(photos, function):
    sampler = torch.utils.data.DistributedSampler(photos, 2, 0)
    batches = torch.utils.data.BatchSampler(sampler, 8, drop_last=False)
    loader = make(photos, batch_sampler=batches, map=function)
    for epoch in (3, 4):
        sampler.set_epoch(epoch)
        assert [batch["label"].tolist() for batch in loader] == list(batches)
    assert (len(loader), loader.batch_size) == (4, None)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_sampler": [[50]]}, ValueError, "from 0 to 49, not 50"),
        ({"batch_sampler": [[1], []]}, ValueError, "empty batch"),
        ({"batch_sampler": [1, 2]}, TypeError, "sequences of integers"),
        ({"batch_sampler": [[True, False]]}, TypeError, "holds booleans"),
        ({"batch_sampler": iter([[1]])}, TypeError, "cannot be an iterator"),
        ({"batch_sampler": [[1]], "shuffle": True}, ValueError, "Remove those arguments"),
        ({"map": 3}, TypeError, "map must be a function"),
    ],
)
def test_a_wrong_option_is_named(photos, options, error, message):
    with pytest.raises(error, match=message):
        make(photos, **options)
