"""A replacement for DeepLabCut 3's `train_network` that reads the frames from a cache."""

import deeplabcut

from dlcache.integrations._versions import require_version

# This comes before the other imports, which an older release may not satisfy.
require_version("DeepLabCut", deeplabcut.__version__, "3.0.2")

from dlcache.integrations.deeplabcut._training import train_network  # noqa: E402

__all__ = ["train_network"]
