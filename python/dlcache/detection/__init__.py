"""Turns a batch into a detector's inputs, and its predictions into those of the original images.

Each function takes the loader that made the batch, whose transforms say what its boxes are.
"""

from dlcache.detection._original import to_original
from dlcache.detection._targets import to_torchvision, to_transformers

__all__ = ["to_original", "to_torchvision", "to_transformers"]
