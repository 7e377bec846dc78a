"""The entry point: applies the arguments to the model's configuration, and runs the stages."""

import copy
import logging
from pathlib import Path
from typing import Any

from deeplabcut.core.config import pretty_print
from deeplabcut.core.engine import Engine
from deeplabcut.core.weight_init import WeightInitialization
from deeplabcut.generate_training_dataset.metadata import get_shuffle_engine
from deeplabcut.pose_estimation_pytorch import COCOLoader, DLCLoader, Task, fix_seeds
from deeplabcut.pose_estimation_pytorch.modelzoo.memory_replay import prepare_memory_replay
from deeplabcut.pose_estimation_pytorch.runners.logger import (
    destroy_file_logging,
    setup_file_logging,
)
from deeplabcut.utils.auxiliaryfunctions import read_config

from dlcache.integrations.deeplabcut._frames import open_splits
from dlcache.integrations.deeplabcut._options import Options
from dlcache.integrations.deeplabcut._stage import Stage


def train_network(
    config: str | Path,
    shuffle: int = 1,
    trainingsetindex: int = 0,
    max_snapshots_to_keep: int | None = None,
    display_iters: int | None = None,
    save_iters: int | None = None,
    max_iters: int | None = None,
    epochs: int | None = None,
    save_epochs: int | None = None,
    allow_growth: bool = True,
    gputouse: str | None = None,
    autotune: bool = False,
    keepdeconvweights: bool = True,
    modelprefix: str = "",
    superanimal_name: str = "",
    superanimal_transfer_learning: bool = False,
    engine: Any = None,
    device: str | None = None,
    snapshot_path: str | Path | None = None,
    detector_path: str | Path | None = None,
    batch_size: int | None = None,
    detector_batch_size: int | None = None,
    detector_epochs: int | None = None,
    detector_save_epochs: int | None = None,
    pose_threshold: float | None = 0.1,
    pytorch_cfg_updates: dict[str, Any] | None = None,
    *,
    load_head_weights: bool = True,
    num_workers: int | None = None,
    persistent_workers: bool = True,
    prefetch_factor: int | None = None,
    pin_memory: bool | None = None,
) -> None:
    """Trains a model as `deeplabcut.train_network` does, but reads the frames from a cache.

    It takes all the arguments of that function, and supports only the PyTorch engine. As in
    DeepLabCut, the arguments for TensorFlow have no effect. The arguments below are additional. The
    loader options among them are checked before anything is written. The effective configuration
    is saved next to the snapshots, in `dlcache_config.json`.

    Args:
        load_head_weights: Whether to load the head's weights from a snapshot. This is the PyTorch
            engine's name for `keepdeconvweights`.
        num_workers: The number of threads that prepare batches, or the number of processes if
            DeepLabCut's own transforms have to run. The default is `dataloader_workers` from the
            model's configuration. If that is 0, the loader uses its process's share of the cores.
        persistent_workers: Whether the workers prefetch the first batches of the next epoch.
        prefetch_factor: The total number of batches to prepare in advance, regardless of the number
            of workers. By default, the loader chooses it.
        pin_memory: Whether to pin the tensors that stay on the CPU. The default is
            `dataloader_pin_memory` from the model's configuration.

    Raises:
        TypeError: A loader option has the wrong type.
        ValueError: A loader option is out of range, the shuffle does not use the PyTorch engine, or
            memory replay is configured without a detector.
        dlcache.Error: A frame cannot be read, or the cache cannot be written.
    """
    options = Options(num_workers, persistent_workers, prefetch_factor, pin_memory)
    config = Path(config)
    if engine is None:
        engine = get_shuffle_engine(read_config(config), trainingsetindex, shuffle, modelprefix)
    if engine != Engine.PYTORCH:
        raise ValueError(
            f"dlcache supports only the PyTorch engine, but shuffle {shuffle} would use {engine}. "
            "Create a training dataset with engine=deeplabcut.Engine.PYTORCH"
        )
    project = DLCLoader(config, trainingsetindex, shuffle, modelprefix)
    project = _with_memory_replay(project, config, device, pose_threshold)
    model_config = project.model_cfg

    changes = _changes("", batch_size, epochs, save_epochs, display_iters)
    if model_config.get("detector") is not None:
        changes |= _changes(
            "detector.", detector_batch_size, detector_epochs, detector_save_epochs, display_iters
        )
    project.update_model_cfg(changes | (pytorch_cfg_updates or {}), log_changes=True)

    setup_file_logging(project.model_folder / "train.txt")
    try:
        logging.info("Training with configuration:")
        pretty_print(model_config, print_fn=logging.info)
        splits = open_splits(project)
        fix_seeds(model_config["train_settings"]["seed"])

        def stage(task: Any, settings: Any) -> Stage:
            if max_snapshots_to_keep is not None:
                settings["runner"]["snapshots"]["max_snapshots"] = max_snapshots_to_keep
            return Stage(project, splits, task, settings, options)

        logger, detector = model_config.get("logger"), model_config.get("detector")
        if project.pose_task == Task.TOP_DOWN and detector["train_settings"]["epochs"] > 0:
            detector["device"] = model_config["device"]
            detector["train_settings"]["weight_init"] = model_config["train_settings"][
                "weight_init"
            ]
            own_logger = copy.deepcopy(logger)
            if own_logger:
                own_logger["run_name"] += "-detector"
            stage(Task.DETECT, detector).fit(device, detector_path, own_logger)
        if model_config["train_settings"]["epochs"] > 0:
            stage(project.pose_task, model_config).fit(
                device, snapshot_path, logger, keepdeconvweights and load_head_weights
            )
    finally:
        destroy_file_logging()


def _changes(
    prefix: str,
    batch_size: int | None,
    epochs: int | None,
    save_epochs: int | None,
    display_iters: int | None,
) -> dict[str, Any]:
    given = {
        "train_settings.batch_size": batch_size,
        "train_settings.epochs": epochs,
        "runner.snapshots.save_epochs": save_epochs,
        "train_settings.display_iters": display_iters,
    }
    return {prefix + key: value for key, value in given.items() if value is not None}


def _with_memory_replay(
    project: Any, config: Path, device: str | None, pose_threshold: float | None
) -> Any:
    """The project itself, unless a SuperAnimal model is to fill in the points that it lacks."""
    described = project.model_cfg["train_settings"].get("weight_init")
    initial = WeightInitialization.from_dict(described) if described else None
    if initial is None or not initial.memory_replay:
        return project
    if initial.detector_snapshot_path is None:
        raise ValueError(
            "memory replay needs a detector. Set detector_snapshot_path in weight_init"
        )
    prepare_memory_replay(
        config,
        project,
        initial.dataset,
        initial.snapshot_path,
        initial.detector_snapshot_path,
        device,
        max_individuals=project.get_dataset_parameters().max_num_animals,
        pose_threshold=pose_threshold,
    )
    return COCOLoader(
        project.model_folder / "memory_replay",
        project.model_config_path,
        train_json_filename="memory_replay_train.json",
    )
