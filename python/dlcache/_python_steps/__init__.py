"""Runs the steps of `transforms=` that have no native form, in worker processes.

`resolution` divides the user's list into native transforms and `Segment`s of Python steps. The
native loader has a Callback for each segment, which python/bindings/step_workers.hpp sends to one
of the `Workers`.
"""

from dlcache._python_steps.markers import StartsAs, WholeSample
from dlcache._python_steps.resolution import Steps, resolve
from dlcache._python_steps.workers import Workers

__all__ = ["StartsAs", "Steps", "WholeSample", "Workers", "resolve"]
