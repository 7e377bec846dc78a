"""Loaders under Accelerate's own Accelerator. These tests hold on any number of ranks."""

import accelerate
import pytest
import torch
from accelerate import Accelerator, DataLoaderConfiguration
from accelerate import skip_first_batches as skip
from programs import run
from ranks import (
    RANK,
    RANKS,
    image_folder,
    joined,
    labels_of,
    make,
    of_all_ranks,
    several_ranks,
    shared_folder,
    summary,
    unseed,
)
from torch.utils.data import DistributedSampler, RandomSampler, SubsetRandomSampler

import dlcache
from dlcache import samplers
from dlcache.torch import from_torch

ORDERS = {
    "sequential": dict,
    "shuffle": lambda: {"shuffle": True},
    "distributed": lambda: {"shuffle": True, "distributed": True},
    "native sampler": lambda: {"sampler": samplers.BlockShuffle(4, 2)},
    "torch's sampler": lambda: {"sampler": SubsetRandomSampler(range(21))},
    "generator": lambda: {"sampler": RandomSampler(range(21), generator=torch.Generator())},
}


def accelerator_with(accumulation=1, **settings):
    return Accelerator(
        cpu=True,
        gradient_accumulation_steps=accumulation,
        dataloader_config=DataLoaderConfiguration(**settings),
    )


def gathered(accelerator, loader):
    return [accelerator.gather_for_metrics(batch["label"]).tolist() for batch in loader]


@pytest.mark.parametrize("split_batches", [False, True])
@pytest.mark.parametrize(
    ("count", "batch_size"), [(21, 4), (17, 4), (16, 4), (3, 4), (1, 4), (5, 1), (15, 2)]
)
def test_metrics_get_the_batches_of_a_torch_loader(photos, count, batch_size, split_batches):
    accelerator = accelerator_with(split_batches=split_batches)
    batch_size *= RANKS if split_batches else 1
    stock = torch.utils.data.DataLoader([{"label": i} for i in range(count)], batch_size)
    stock, loader = accelerator.prepare(stock, make(photos, count, batch_size))
    found = gathered(accelerator, loader)
    assert found == gathered(accelerator, stock)
    assert [label for labels in found for label in labels] == list(range(count))
    assert [b["label"].tolist() for b in loader] == [b["label"].tolist() for b in stock]
    assert (len(loader), loader.total_batch_size) == (len(stock), stock.total_batch_size)


@pytest.mark.parametrize("order", ORDERS)
def test_every_order_is_divided_and_gathered_with_each_sample_once(photos, order):
    unseed(0)
    accelerator = accelerator_with()
    loader = accelerator.prepare(make(photos, 21, **ORDERS[order]()))
    first, second = ([i for step in gathered(accelerator, loader) for i in step] for _ in "ab")
    assert sorted(first) == sorted(second) == list(range(21))
    assert (first == second) == (order == "sequential")
    names = [accelerator.gather_for_metrics([*map(str, b["label"].tolist())]) for b in loader]
    assert sorted(int(name) for step in names for name in step) == list(range(21))


def test_a_sampler_is_told_the_epoch(photos):
    class Rotating(list):
        def set_epoch(self, epoch):
            self[:] = [(i + epoch) % 8 for i in range(8)]

    accelerator = accelerator_with()
    loader = accelerator.prepare(make(photos, 8, sampler=Rotating(range(8))))
    assert [gathered(accelerator, loader)[0][0] for _ in range(3)] == [0, 1, 2]


def test_uneven_batches_are_not_padded(photos):
    loader = accelerator_with(even_batches=False).prepare(make(photos, 21))
    assert sorted(joined([i for batch in loader for i in batch["label"].tolist()])) == [*range(21)]


@pytest.mark.parametrize("drop_last", [False, True])
def test_gradients_are_synchronised_at_the_end_of_the_loader(photos, drop_last):
    accelerator = accelerator_with(accumulation=4)
    model = accelerator.prepare(torch.nn.Linear(1, 1))

    def synchronised(loader):
        steps = []
        for _ in range(2):
            for _ in loader:
                with accelerator.accumulate(model):
                    steps.append(accelerator.sync_gradients)
        assert not accelerator.gradient_state.in_dataloader
        return steps

    stock = torch.utils.data.DataLoader(range(43), 4, True, drop_last=drop_last)
    stock, own = accelerator.prepare(stock, make(photos, 43, shuffle=True, drop_last=drop_last))
    assert synchronised(own) == synchronised(stock)
    assert synchronised(skip(own, 2)) == synchronised(skip(stock, 2))


def train(loader, folder, resumed=None, sets_epoch=False, looks=False):
    """Three epochs, as in Accelerate's examples. It saves after each step, or resumes from one."""
    accelerator = accelerator_with()
    model = torch.nn.Conv2d(3, 1, 1)
    model, optimizer, loader = accelerator.prepare(
        model, torch.optim.SGD(model.parameters(), 0.01), loader
    )
    if looks:
        next(iter(loader))
    first, skipped, seen = 0, 0, []
    if resumed is not None:
        name, first, skipped = resumed
        accelerator.load_state(folder / name)
    for epoch in range(first, 3):
        if sets_epoch:
            loader.set_epoch(epoch)
        active = accelerator.skip_first_batches(loader, skipped) if epoch == first else loader
        for batch in active:
            images, labels = (batch["image"], batch["label"]) if type(batch) is dict else batch
            accelerator.backward(model(images).mean())
            optimizer.step()
            optimizer.zero_grad()
            seen.append(summary(images, labels))
            if resumed is None:
                accelerator.save_state(folder / f"step-{len(seen)}")
        if resumed is None:
            accelerator.save_state(folder / f"epoch-{epoch}")
    accelerator.wait_for_everyone()
    return seen, accelerator.unwrap_model(model).weight.tolist()


@pytest.mark.parametrize(
    ("order", "options"),
    [(order, {}) for order in ORDERS]
    + [("shuffle", {"sets_epoch": True}), ("shuffle", {"looks": True})],
)
def test_a_resumed_run_takes_the_batches_that_would_have_come(photos, tmp_path, order, options):
    folder = shared_folder(tmp_path)
    unseed(0)
    whole, weights = train(make(photos, 21, **ORDERS[order]()), folder, **options)
    steps = len(whole) // 3
    assert set(joined(labels_of(whole[:steps]))) == set(range(21))
    assert of_all_ranks(weights) == [weights] * RANKS
    places = [(f"step-{s}", *divmod(s, steps)) for s in (1, steps - 1, steps, steps + 2)]
    for run_number, place in enumerate([*places, (f"step-{steps}", 0, steps), ("epoch-0", 1, 0)]):
        unseed(run_number + 1)
        resumed = train(make(photos, 21, **ORDERS[order]()), folder, place, **options)
        assert resumed == (whole[place[1] * steps + place[2] :], weights), place


def test_converted_loaders_with_a_python_step(tmp_path, monkeypatch):
    def converted(is_random):
        dataset = image_folder(folder, 21, is_random)
        return from_torch(torch.utils.data.DataLoader(dataset, 4, shuffle=is_random))

    folder = shared_folder(tmp_path)
    monkeypatch.setenv("DLCACHE_DIR", str(folder / "caches"))
    unseed(0)
    whole, weights = train(converted(True), folder)
    steps = len(whole) // 3
    assert set(joined(labels_of(whole[:steps]))) == set(range(21))
    assert steps == -(-21 // (4 * RANKS))
    unseed(1)
    resumed = train(converted(True), folder, (f"step-{steps + 1}", 1, 1))
    assert resumed == (whole[steps + 1 :], weights)

    accelerator, loader = accelerator_with(), converted(False)
    stock = torch.utils.data.DataLoader(loader.dataset, 4)
    found, expected = (
        [accelerator.gather_for_metrics(batch) for batch in accelerator.prepare(one)]
        for one in (loader, stock)
    )
    torch.testing.assert_close(found, expected)


def test_skipping_to_a_last_batch_that_shares_its_samples(photos):
    loader = accelerator_with(even_batches=False).prepare(make(photos, 17))
    whole = [batch["label"].tolist() for batch in loader]
    assert [batch["label"].tolist() for batch in skip(loader, len(whole) - 1)] == whole[-1:]


@pytest.mark.parametrize("how", ["registered", "stateful"])
def test_a_loader_can_also_resume_without_skipping(photos, tmp_path, how):
    def start(run_number):
        unseed(run_number)
        accelerator = accelerator_with(use_stateful_dataloader=how == "stateful")
        loader = accelerator.prepare(make(photos, 21, shuffle=True))
        if how == "registered":
            accelerator.register_for_checkpointing(loader)
        return accelerator, loader

    folder, (accelerator, loader), whole = shared_folder(tmp_path), start(0), []
    for batch in loader:
        whole.append(accelerator.gather_for_metrics(batch["label"]).tolist())
        if len(whole) == 1:
            accelerator.save_state(folder)
    accelerator, loader = start(1)
    accelerator.load_state(folder)
    assert gathered(accelerator, loader) == whole[1:]


def test_a_prepared_loader_has_the_attributes_of_its_loader(photos):
    accelerator, loader = accelerator_with(), make(photos, 21)
    prepared = accelerator.prepare_data_loader(loader)
    assert accelerator.prepare(prepared) is prepared
    assert (prepared.dataset, prepared.batch_size) == (loader.dataset, 4)
    loader.set_transforms([dlcache.transforms.CenterCrop(5)])
    assert next(iter(prepared))["image"].shape == (4, 3, 5, 5)
    with pytest.raises(AttributeError, match="cannot be assigned"):
        prepared.sampler = None


def test_the_transforms_cannot_be_dropped(photos):
    accelerator, loader = accelerator_with(), make(photos, 21)
    with pytest.raises(ValueError, match=r"Pass the dlcache loader itself to prepare\(\)"):
        accelerator.prepare(torch.utils.data.DataLoader(loader.dataset))
    with pytest.raises(TypeError, match="cannot be used as a dataset"):
        accelerator.prepare(torch.utils.data.DataLoader(loader))
    with pytest.raises(TypeError, match=r"that accelerator.prepare\(\) returns"):
        skip(loader, 1)
    with pytest.raises(TypeError, match=r"Call accelerator.prepare\(loader\)"):
        accelerate.data_loader.prepare_data_loader(loader)
    with pytest.raises(TypeError, match="would drop its transforms"):
        skip.__wrapped__(accelerator.prepare(loader), 1)
    stored = accelerator.prepare(torch.utils.data.DataLoader(photos))
    assert next(iter(stored))["image"].shape[-1] == 3


def test_accelerate_may_be_imported_after_the_loader_is_made(photos):
    program = """
        for name in "WORLD_SIZE", "RANK", "LOCAL_RANK":
            os.environ.pop(name, None)
        loader = dlcache.Loader(dlcache.Dataset(path), 20, fields=["label"])
        assert "torch" not in sys.modules
        from accelerate import Accelerator
        accelerator = Accelerator(cpu=True)
        result = [accelerator.gradient_state.end_of_dataloader for _ in accelerator.prepare(loader)]
    """
    assert run(program, photos.path) == [False, False, True]


@several_ranks
def test_a_loader_that_is_not_to_be_divided_stays_whole(photos):
    accelerator = accelerator_with()
    whole = accelerator.prepare(make(photos, 21, distributed=False))
    assert [i for batch in whole for i in batch["label"].tolist()] == list(range(21))
    own = accelerator.prepare(make(photos, 20, sampler=DistributedSampler(range(20))))
    assert sorted(i for step in gathered(accelerator, own) for i in step) == list(range(20))


@several_ranks
def test_a_loader_that_was_not_prepared_gives_one_look_and_no_more(photos):
    accelerator, loader = accelerator_with(), make(photos, 21, shuffle=True)
    next(iter(loader))
    with pytest.raises(ValueError, match="every rank could train on the same batches"):
        next(iter(loader))
    prepared = accelerator.prepare(loader)
    with pytest.raises(ValueError, match="Accelerate has divided this loader"):
        list(loader)
    assert sorted(i for step in gathered(accelerator, prepared) for i in step) == list(range(21))


@several_ranks
@pytest.mark.parametrize("shuffle", [False, True])
def test_metrics_from_a_loader_that_was_not_prepared_are_right_or_refused(photos, shuffle):
    accelerator = accelerator_with()
    even, odd = (make(photos, count, shuffle=shuffle, distributed=True) for count in (22, 21))
    assert sorted(i for step in gathered(accelerator, even) for i in step) == list(range(22))
    with pytest.raises(ValueError, match="21 samples cannot be split evenly across 2 ranks"):
        gathered(accelerator, odd)
    prepared = accelerator.prepare(odd)
    assert sorted(i for step in gathered(accelerator, prepared) for i in step) == list(range(21))


@several_ranks
def test_what_cannot_be_divided_is_refused(photos):
    with pytest.raises(ValueError, match="cannot shard a batch_sampler"):
        accelerator_with().prepare(make(photos, 8, 1, batch_sampler=[[0, 1], [2, 3]]))
    with pytest.raises(ValueError, match=r"a multiple of the number of ranks \(2\), not 3"):
        accelerator_with(split_batches=True).prepare(make(photos, 8, 3))
    with pytest.raises(ValueError, match="the seed is 0 on rank 0 and 1 on rank 1"):
        accelerator_with().prepare(make(photos, 8, seed=RANK))


@several_ranks
def test_samplers_that_differ_between_the_ranks_are_found(photos):
    sampler = RandomSampler(range(21), generator=torch.Generator().manual_seed(RANK))
    loader, message = accelerator_with().prepare(make(photos, 21, sampler=sampler)), ""
    try:
        list(loader)
    except ValueError as error:
        message = str(error)
    assert any(one.startswith("the sampler's checksum is") for one in of_all_ranks(message))
