import json
import os
import subprocess
import sys

import pytest
from programs import ROOT
from samples import contents

import dlcache

PROGRAM = ROOT / "tests/support/python/rank_program.py"


def torchrun(ranks, cache, folder):
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [*command, PROGRAM, cache, folder], capture_output=True, env=environment, timeout=200
    )
    assert done.returncode == 0, done.stderr.decode()
    return [json.loads((folder / f"{r}-of-{ranks}.json").read_text()) for r in range(ranks)]


@pytest.fixture(scope="module")
def runs(photo_caches, tmp_path_factory):
    """By the number of ranks. Three go on from where two were after two steps."""
    folder = tmp_path_factory.mktemp("ranks")
    two = torchrun(2, photo_caches["raw"], folder)
    (folder / "state.json").write_text(json.dumps(two[0]["state"]))
    return {2: two, 3: torchrun(3, photo_caches["raw"], folder)}


def global_batches(reports):
    """For each step, the pairs of an index and the sum of its pixels."""
    steps = zip(*(report["steps"] for report in reports), strict=True)
    return [[pair for own in step for pair in zip(*own, strict=True)] for step in steps]


def test_training_ranks_take_equal_steps_through_all_samples(runs):
    indices = [index for batch in global_batches(runs[2]) for index, _ in batch]
    assert sorted(indices) == list(range(50)) != indices


def test_three_ranks_go_on_with_the_batches_that_two_would_have_had(runs):
    expected, found = global_batches(runs[2]), global_batches(runs[3])
    padding = found[-1].pop()
    assert found == expected[2:]
    assert padding[0] == expected[0][0][0]


@pytest.mark.parametrize("ranks", [2, 3])
def test_validation_sees_each_sample_exactly_once(runs, ranks):
    assert sorted(i for report in runs[ranks] for i in report["validated"]) == list(range(49))


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_loader_may_be_made_before_the_process_group(runs, ranks):
    early = [report["early"] for report in runs[ranks]]
    seen = [index for report in early for index in report["divided"]]
    assert (set(seen), len(seen)) == (set(range(50)), 50 + 50 % ranks // 2)
    for rank, report in enumerate(early):
        assert report["epoch"] == 4
        assert sorted(report["whole"]) == list(range(50))
        assert "distributed=True" in report["unset"]
        assert "distributed=False" in report["unset"]
        assert rank == 0 or f"the seed is 0 on rank 0 and {rank} on rank" in report["own seed"]


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize(
    "case", ["look", "sampler, look", "epoch, then set_epoch", "epoch, then no collectives"]
)
def test_one_rank_may_use_a_loader_alone(runs, ranks, case):
    assert {i for report in runs[ranks] for i in report["drift"][case]} == set(range(50))


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("epoch", "the epoch is 1 on rank 0"),
        ("seed", "the seed is 2 on rank 0"),
        ("sampler", "the sampler's epoch is 1 on rank 0"),
    ],
)
def test_ranks_that_come_to_differ_get_an_error(runs, ranks, case, message):
    outcomes = [report["drift"][case] for report in runs[ranks]]
    assert any(str(outcome).startswith(message) for outcome in outcomes)


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_share_a_seed_and_the_cores(runs, photos, ranks):
    alone = dlcache.Loader(photos).num_workers
    for rank, report in enumerate(runs[ranks]):
        config = report["config"]
        assert (config["rank"], config["world_size"], config["distributed"]) == (rank, ranks, True)
        assert config["seed"] == runs[ranks][0]["config"]["seed"]
        assert config["num_workers"] == max(alone // ranks, 1)
        assert report["rebuilt_rank"] == rank


def test_an_unset_option_is_warned_of_and_ranks_that_differ_are_refused(runs):
    for report in runs[2]:
        [(where, warning)] = report["warnings"]
        assert where == str(PROGRAM)
        assert "distributed=True" in warning
        seed, sampler, dataset, divided = report["refusals"]
        assert "the seed is 0 on rank 0 and 1 on rank 1" in seed
        assert sampler.startswith("the sampler's checksum is")
        assert dataset.startswith("the dataset is")
        assert "cannot divide a DistributedSampler among the ranks" in divided


def test_ranks_that_are_named_agree_without_a_seed(photos):
    loaders = [dlcache.Loader(photos, 5, True, fields=[], rank=r, world_size=2) for r in range(2)]
    indices = [index for loader in loaders for batch in loader for index in batch["index"]]
    assert sorted(indices) == list(range(50))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 0}, "together"),
        ({"distributed": True, "rank": 0, "world_size": 2}, "or distributed=True without"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"rank": 0, "world_size": 2, "batch_sampler": [[0]]}, "not divide a batch_sampler"),
    ],
)
def test_wrong_ranks_are_refused(photos, options, message):
    with pytest.raises(ValueError, match=message):
        dlcache.Loader(photos, **options)


@pytest.mark.parametrize("use", [iter, len, dlcache.Loader.peek, dlcache.Loader.state_dict])
@pytest.mark.parametrize("variable", ["WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"])
def test_one_of_several_ranks_cannot_use_a_distributed_loader_without_a_process_group(
    photos, use, variable, monkeypatch
):
    monkeypatch.setenv(variable, "2")
    config = dlcache.Loader(photos, rank=1, world_size=2).config() | {"distributed": True}
    for loader in dlcache.Loader(photos, distributed=True), dlcache.Loader.from_config(config):
        assert (loader.config()["distributed"], loader.config()["persistent_workers"]) == (
            True,
            True,
        )
        with pytest.raises(ValueError, match="init_process_group"):
            use(loader)


def test_a_process_that_runs_alone_is_the_only_rank(photos):
    plain, alone = (
        dlcache.Loader(photos, 8, True, seed=3, fields=["label"], distributed=distributed)
        for distributed in (None, True)
    )
    for loader in plain, alone:
        loader.set_epoch(2)
    assert contents(alone) == contents(plain)
    assert alone.state_dict() == plain.state_dict()
    assert alone.config() == plain.config() | {"distributed": True}


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_loader_that_ran_alone_is_refused_once_there_are_ranks(runs, ranks):
    for report in runs[ranks]:
        assert "was used before there was a process group" in report["early"]["used"]


def test_a_configuration_does_not_choose_for_a_shuffled_loader(photos):
    assert "distributed" not in dlcache.Loader(photos, shuffle=True).config()
    assert dlcache.Loader(photos, shuffle=True, distributed=False).config()["distributed"] is False


def test_wrong_options_are_refused_before_the_process_group_too(photos):
    with pytest.raises(ValueError, match='no field "img"'):
        dlcache.Loader(photos, fields=["img"], distributed=True)
