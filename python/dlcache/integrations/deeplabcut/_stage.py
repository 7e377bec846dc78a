"""Fits one model: the detector, or the pose model."""

import contextlib
import dataclasses
import json
import logging
from pathlib import Path
from typing import Any

import torch
from deeplabcut.core.weight_init import WeightInitialization
from deeplabcut.pose_estimation_pytorch import (
    COLLATE_FUNCTIONS,
    Task,
    build_training_runner,
    build_transforms,
)
from deeplabcut.pose_estimation_pytorch.models import DETECTORS, PoseModel
from deeplabcut.pose_estimation_pytorch.runners.logger import LOGGER
from deeplabcut.pose_estimation_pytorch.utils import resolve_device

import dlcache
from dlcache._plural import counted
from dlcache.integrations._notices import NotNativeError, notice_fallback
from dlcache.integrations.deeplabcut._fallback import FallbackBatches
from dlcache.integrations.deeplabcut._frames import Split
from dlcache.integrations.deeplabcut._native import BottomUpBatches, NativeBatches
from dlcache.integrations.deeplabcut._options import Options
from dlcache.integrations.deeplabcut._recipe import translate
from dlcache.integrations.deeplabcut._targets import Generator, replace_generators
from dlcache.integrations.deeplabcut._top_down import TopDownBatches

_NOT_NATIVE = {
    Task.DETECT: "a detector's augmentation",
    Task.COND_TOP_DOWN: "a conditional top-down model's augmentation",
}


@dataclasses.dataclass
class Stage:
    # One of DeepLabCut's loaders, and its frames.
    project: Any
    splits: dict[str, Split]
    # DeepLabCut's Task, and the part of the configuration that is for it.
    task: Any
    config: Any
    options: Options

    def fit(
        self, device: str | None, snapshot: Any, logger: Any, load_head_weights: bool = True
    ) -> None:
        """`logger` is its configuration."""
        runner = self._build_runner(device, snapshot, logger, load_head_weights)
        with contextlib.ExitStack() as stack:
            generators = self.use_native_targets(runner.model)
            train = self.open("train", str(runner.device), runner.model, generators)
            stack.callback(train.close)
            test = self.open("test", str(runner.device))
            stack.callback(test.close)
            if isinstance(train, NativeBatches):
                train.set_epoch(runner.starting_epoch)
            self._save({"training": train.config(), "validation": test.config()})
            logging.info(
                f"Training the {self._name} on {counted(len(train.dataset), 'sample')}, and "
                f"testing it on {len(test.dataset)}"
            )
            settings = self.config["train_settings"]
            runner.fit(train, test, settings["epochs"], settings["display_iters"])
            if isinstance(train, NativeBatches):
                logging.info(f"dlcache: {train.verdict()}")

    def use_native_targets(self, model: Any) -> list[Generator]:
        if self.task == Task.DETECT:
            return []
        parameters = self.splits["train"].parameters
        animals = parameters.max_num_animals if self.task == Task.BOTTOM_UP else 1
        return replace_generators(model, parameters, animals)

    def open(
        self, mode: str, device: str, model: Any = None, generators: list[Generator] | None = None
    ) -> NativeBatches | FallbackBatches:
        """The batches of "train" or "test". They bring what they can of the generators' maps."""
        split, settings = self.splits[mode], self.config["train_settings"]
        section = self.config["data"]["train" if mode == "train" else "inference"]
        transform = build_transforms(section)
        collate = section.get("collate") if mode == "train" else None
        options: dict[str, Any] = {}
        if mode == "train":
            options = dataclasses.asdict(self.options)
            options |= {"batch_size": settings["batch_size"], "shuffle": True}
            if options["num_workers"] is None:
                options["num_workers"] = settings["dataloader_workers"] or None
            if options["pin_memory"] is None:
                options["pin_memory"] = settings["dataloader_pin_memory"]
        native = options | {"seed": settings["seed"]}
        if mode == "test":
            native["num_workers"] = self.options.num_workers
            native["persistent_workers"] = self.options.persistent_workers
        try:
            self._check_native(collate, split)
            if self.task == Task.TOP_DOWN:
                stock = self.project.create_dataset(transform, mode, self.task)
                return TopDownBatches(stock, split, device, **native)
            recipe = translate(transform, split)
        except NotNativeError as error:
            notice_fallback(error)
            stock = self.project.create_dataset(transform, mode, self.task)
            collate = COLLATE_FUNCTIONS.build(collate) if collate else None
            return FallbackBatches(stock, split, str(error), collate, **options)

        # The workers can draw the maps of labels that are final, on pictures of one size.
        is_final = recipe.moves_labels and recipe.padding is None
        drawn = [g for g in generators or [] if g.in_workers and is_final and recipe.size]
        targets = []
        if drawn and recipe.size:
            with torch.no_grad():
                outputs = model.eval()(next(model.parameters()).new_zeros((1, 3, *recipe.size)))
            targets = [generator.sized(outputs[generator.head]) for generator in drawn]
        maps = [name for generator in drawn for name in generator.names()]
        return BottomUpBatches(split, recipe, targets, maps, device, **native)

    @property
    def _name(self) -> str:
        return "detector" if self.task == Task.DETECT else "model"

    def _check_native(self, collate: Any, split: Split) -> None:
        if self.task in _NOT_NATIVE:
            raise NotNativeError(_NOT_NATIVE[self.task])
        if collate:
            raise NotNativeError("`collate`")
        if split.parameters.color_mode != "RGB":
            raise NotNativeError("a `color_mode` other than RGB")
        for row, frame in enumerate(split.frames):
            if tuple(split.data._core.shape(row, "image")[:2]) != frame.size:
                raise NotNativeError(
                    f"a frame whose size differs from the one in the annotations ({frame.path!r})"
                )

    def _build_runner(
        self, device: str | None, snapshot: Any, logger: Any, load_head_weights: bool
    ) -> Any:
        config = self.config
        described = config["train_settings"].get("weight_init")
        initial = WeightInitialization.from_dict(described) if described else None
        pretrained = initial is None and snapshot is None
        if self.task == Task.DETECT:
            model = DETECTORS.build(config["model"], weight_init=initial, pretrained=pretrained)
        else:
            model = PoseModel.build(config["model"], initial, pretrained_backbone=pretrained)
        if logger is not None:
            folder = self.project.model_folder
            logger = LOGGER.build({**logger, "model": model, "train_folder": folder})
            logger.log_config(config)
        if device == "auto":
            config["device"] = device
        if device in (None, "auto"):
            device = resolve_device(config)
        if device == "mps" and self.task == Task.DETECT:
            device = "cpu"
        return build_training_runner(
            config["runner"],
            self.project.model_folder,
            self.task,
            model.to(device),
            device,
            gpus=config["runner"].get("gpus"),
            snapshot_path=config.get("resume_training_from") if snapshot is None else snapshot,
            load_head_weights=load_head_weights,
            logger=logger,
        )

    def _save(self, loaders: dict[str, Any]) -> None:
        name = "dlcache_detector_config.json" if self.task == Task.DETECT else "dlcache_config.json"
        saved = {
            "dlcache": dlcache.__version__,
            **loaders,
            "pytorch_config": self.config.to_dict(normalize=True),
        }
        Path(self.project.model_folder, name).write_text(
            json.dumps(saved, indent=1, default=str) + "\n"
        )
