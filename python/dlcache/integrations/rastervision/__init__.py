"""A Raster Vision learner that trains semantic segmentation from cached scenes.

For `rastervision run`, import `PyTorchSemanticSegmentationConfig` from
`rastervision.pytorch_dlcache` instead. It configures a backend that uses this learner.
"""

from rastervision.pipeline import version

from dlcache.integrations._versions import require_version

# This comes before the other imports, which an older release may not satisfy.
require_version("Raster Vision", version.__version__, "0.31.1")

from dlcache.integrations.rastervision._learner import SemanticSegmentationLearner  # noqa: E402

__all__ = ["SemanticSegmentationLearner"]
