"""Training targets from the native library, in place of DeepLabCut's generators."""

import dataclasses
from typing import Any

import numpy as np
import torch
from deeplabcut.pose_estimation_pytorch.models import target_generators as stock

from dlcache import _core, _values
from dlcache import transforms as T
from dlcache.integrations._notices import NotNativeError, notice
from dlcache.integrations._versions import require_known

# The key of a batch's annotations under which the workers' maps lie, by name.
PREPARED = "dlcache_targets"

_FIELDS = {"keypoints": "keypoints", "keypoints_unique": "unique_keypoints"}

_OF_HEATMAPS = (
    "background_weight", "dist_thresh", "dist_thresh_sq", "generate_locref", "gradient_masking",
    "heatmap_mode", "locref_scale", "locref_std", "num_heatmaps", "pos_dist_thresh", "std",
)  # fmt: skip
# The parameters and attributes that this file accounts for in each generator.
_KNOWN = {
    stock.DEKRGenerator: ("bg_weight", "num_heatmaps", "num_joints", "pos_dist_thresh"),
    stock.HeatmapGaussianGenerator: _OF_HEATMAPS,
    stock.HeatmapPlateauGenerator: _OF_HEATMAPS,
    stock.PartAffinityFieldGenerator: ("graph", "num_limbs", "width"),
}

_Targets = dict[str, dict[str, torch.Tensor]]


class Generator(torch.nn.Module):
    """Hands over the maps that came with the batch. If none did, it draws them."""

    def __init__(self, head: str, key: str, step: T.RenderKeypoints, in_workers: bool) -> None:
        super().__init__()
        self.head, self.key, self.step = head, key, step
        # Whether a loader has the points that it draws.
        self.in_workers = in_workers
        # For each of the head's outputs: its arguments to the criterion, and their maps.
        self.maps = {"heatmap": {"target": "heatmaps", "weights": "heatmap_weights"}}
        if step.style == "limbs":
            self.maps = {"paf": {"target": "vectors"}}
        elif step.style == "dekr" or step.vector_scale is not None:
            output = "offset" if step.style == "dekr" else "locref"
            self.maps[output] = {"target": "vectors", "weights": "vector_weights"}

    def names(self) -> list[str]:
        return [self.step.prefix + name for maps in self.maps.values() for name in maps.values()]

    def sized(self, outputs: dict[str, torch.Tensor]) -> T.RenderKeypoints:
        return dataclasses.replace(self.step, size=tuple(outputs["heatmap"].shape[-2:]))

    def forward(
        self, stride: float, outputs: dict[str, torch.Tensor], labels: dict[str, Any]
    ) -> _Targets:
        maps = labels.get(PREPARED, {})
        if self.names()[0] not in maps:
            maps = self._draw(self.sized(outputs), labels)
        return {
            output: {
                argument: maps[self.step.prefix + name].to(outputs[output].device)
                for argument, name in arguments.items()
            }
            for output, arguments in self.maps.items()
        }

    def _draw(self, step: T.RenderKeypoints, labels: dict[str, Any]) -> dict[str, torch.Tensor]:
        points = labels[self.key].cpu().numpy()
        points = points[:, None] if points.ndim == 3 else points
        unused = np.zeros(points.shape[:2])
        arrays = _core.render_keypoints(
            _values.to_json(step._describe(), "the targets"),
            np.ascontiguousarray(points, np.float32),
            np.ascontiguousarray(labels["area"] if step.style == "dekr" else unused, np.float32),
            np.ascontiguousarray(labels["individual_ids"] if step.identities else unused, np.int64),
        )
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


def replace_generators(model: Any, parameters: Any, animals: int) -> list[Generator]:
    """Changes this one model, whose samples have room for `animals`. Its weights are the same."""
    made: list[Generator] = []

    def replace(head: str, generator: Any) -> Any:
        if type(generator) is stock.SequentialGenerator:
            generator.generators[:] = [replace(head, part) for part in generator.generators]
            return generator
        try:
            settings = _settings(generator, parameters, animals)
        except NotNativeError as lack:
            notice(
                f"{lack} is not supported natively, so DeepLabCut computes its targets in Python "
                "on the training thread"
            )
            return generator
        key = generator.label_keypoint_key
        step = T.RenderKeypoints(
            stride=model.get_stride(head),
            keypoints=_FIELDS[key],
            prefix=f"{head}.{len(made)}.",
            **settings,
        )
        # A loader adds the animals' centres only for DEKR's own maps.
        has_centres = key == "keypoints" and parameters.with_center_keypoints
        made.append(Generator(head, key, step, has_centres == (step.style == "dekr")))
        return made[-1]

    for name, head in model.heads.items():
        head.target_generator = replace(name, head.target_generator)
    return made


def _settings(generator: Any, parameters: Any, animals: int) -> dict[str, Any]:
    """RenderKeypoints' own. Raises NotNativeError if it would not give what the generator does."""
    kind, key = type(generator), getattr(generator, "label_keypoint_key", None)
    lack = NotNativeError(f"this {kind.__name__}")
    if kind not in _KNOWN or key not in _FIELDS:
        raise lack
    require_known(generator, ("label_keypoint_key", "training", *_KNOWN[kind]))
    points = parameters.num_unique_bpts
    if key == "keypoints":
        points = parameters.num_joints + parameters.with_center_keypoints
    if kind is stock.DEKRGenerator and key == "keypoints" and generator.num_heatmaps == points:
        radius, weight = generator.pos_dist_thresh, generator.bg_weight
        return {"style": "dekr", "radius": radius, "background": weight}
    if kind is stock.PartAffinityFieldGenerator and generator.graph:
        return {"style": "limbs", "radius": generator.width, "limbs": generator.graph}
    styles = {stock.HeatmapGaussianGenerator: "gaussian", stock.HeatmapPlateauGenerator: "plateau"}
    if kind not in styles:
        raise lack
    by_animal = generator.heatmap_mode.name == "INDIVIDUAL"
    if generator.num_heatmaps != (animals if by_animal else points):
        raise lack
    if by_animal and key != "keypoints":
        raise lack
    return {
        "style": styles[kind],
        "radius": generator.dist_thresh,
        "background": generator.background_weight if generator.gradient_masking else None,
        "vector_scale": generator.locref_scale if generator.generate_locref else None,
        "identities": "identities" if by_animal else None,
    }
