"""DeepLabCut 3's training, fed from a cache."""

from dlcache.integrations.deeplabcut._training import train_network

__all__ = ["train_network"]
