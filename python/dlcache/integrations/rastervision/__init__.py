"""Raster Vision's semantic segmentation, trained from cached scenes.

For `rastervision run`, import the backend's configuration from `rastervision.pytorch_dlcache`.
"""

from dlcache.integrations.rastervision._learner import SemanticSegmentationLearner

__all__ = ["SemanticSegmentationLearner"]
