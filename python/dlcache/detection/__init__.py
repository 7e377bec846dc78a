"""Converts batches into a detector's inputs, and maps its predictions back to the original images.

Each function takes the loader that made the batch, because the loader's transforms decide the
format of the boxes. `to_torchvision` and `to_transformers` raise `ValueError` if `set_transforms`
has changed that format.
"""

from dlcache.detection._original import to_original
from dlcache.detection._targets import to_torchvision, to_transformers

__all__ = ["to_original", "to_torchvision", "to_transformers"]
