"""Raster Vision's semantic segmentation, trained from cached scenes.

For `rastervision run`, import the backend's configuration from `rastervision.pytorch_dlcache`.
"""

from rastervision.pipeline import version

from dlcache.integrations._versions import require_version

# This comes before the other imports, which an older release may not satisfy.
require_version("Raster Vision", version.__version__, "0.31.1")

from dlcache.integrations.rastervision._learner import SemanticSegmentationLearner  # noqa: E402

__all__ = ["SemanticSegmentationLearner"]
