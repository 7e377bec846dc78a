"""Runs the transforms that have no native implementation, in worker processes.

`resolution` divides the user's list into native transforms and `Segment`s of Python transforms.
The native loader has a Callback for each segment, which python/bindings/step_workers.hpp sends to
one of the `Workers`. In the code, a "step" is one entry of the user's list of transforms.
"""

from dlcache._python_steps.markers import StartsAs, WholeSample
from dlcache._python_steps.resolution import Steps, resolve
from dlcache._python_steps.workers import Workers

__all__ = ["StartsAs", "Steps", "WholeSample", "Workers", "resolve"]
