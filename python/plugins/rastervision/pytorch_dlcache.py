"""dlcache's plugin for Raster Vision: a backend that trains from cached scenes.

Each command of `rastervision run` rebuilds its configuration from JSON, and knows only the classes
of the modules in the `rastervision` namespace. It imports all of those modules, so this one does
not import dlcache until the backend is built.
"""

import importlib.util
from typing import Any

# Raster Vision can be installed without that backend, and must still work in that case.
if importlib.util.find_spec("rastervision.pytorch_backend"):
    from rastervision.pipeline.config import register_config
    from rastervision.pytorch_backend import pytorch_semantic_segmentation_config as _stock

    @register_config("dlcache_semantic_segmentation_backend", "rastervision.pytorch_backend")
    class PyTorchSemanticSegmentationConfig(_stock.PyTorchSemanticSegmentationConfig):
        """Takes the same options as Raster Vision's class of the same name."""

        def build(self, pipeline: Any, tmp_dir: str) -> Any:
            from dlcache.integrations.rastervision._backend import Backend

            return Backend(pipeline, self.get_learner_config(pipeline), tmp_dir)
