"""A pytest plugin that makes dlcache use the extension module with simulated GPUs."""

import importlib.util
import os
import sys

spec = importlib.util.spec_from_file_location("dlcache._core", os.environ["DLCACHE_SIMULATED_CORE"])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
