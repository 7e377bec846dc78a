"""`dlcache yolo`: Ultralytics' own command, whose models train with dlcache's trainers."""

from typing import Any
from unittest import mock

from ultralytics.cfg import entrypoint
from ultralytics.engine.model import Model

from dlcache.integrations import ultralytics as trainers
from dlcache.integrations._notices import notice


def _trainer_for(model: Any) -> type | None:
    """Returns dlcache's subclass of the trainer that the model would choose, if there is one."""
    stock = model.task_map.get(model.task, {}).get("trainer")
    for name in trainers.__all__:
        ours: type = getattr(trainers, name)
        if stock in ours.__bases__:
            return ours
    if stock is not None:
        notice(f"Ultralytics' {stock.__name__} is not supported, so this run does not use a cache")
    return None


def run() -> None:
    """Runs the command line in `sys.argv`. The `yolo` command has no option for a trainer."""
    stock_train = Model.train

    def train(model: Any, /, trainer: type | None = None, **settings: Any) -> Any:
        return stock_train(model, trainer or _trainer_for(model), **settings)

    with mock.patch.object(Model, "train", train):
        entrypoint()
