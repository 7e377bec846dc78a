"""Runs a dataset's own `__getitem__` with recorders in the place of its transforms."""

import dataclasses
import functools
import re
import types
from collections.abc import Callable, Sequence
from typing import Any

import torch.utils.data

from dlcache._from_torch import generators
from dlcache._from_torch.fingerprint import variables_of
from dlcache._from_torch.forms import Form
from dlcache._from_torch.structures import leaves, members, replaced
from dlcache._sources.python_datasets import has_base
from dlcache._sources.values import is_picture
from dlcache._translation import library_of

_TRANSFORM_NAME = re.compile(r"transform|tfm|(^|_)aug|preprocess", re.IGNORECASE)
# A longer list holds samples, and is not searched for transforms.
_MAX_SEARCHED = 64
_MAX_DEPTH = 8
# Classes that are written in Python have this flag.
_HEAP_TYPE = 1 << 9


def shallow_copy(value: Any, **attributes: Any) -> Any:
    """Unlike `copy.copy`, it runs none of the class's code, which may be meant for pickling."""
    made = object.__new__(type(value))
    vars(made).update(vars(value), **attributes)
    return made


def is_transform_pair(value: Any) -> bool:
    """Whether it is torchvision's pair of a `transform` and a `target_transform`."""
    return type(value).__qualname__ == "StandardTransform" and has_base(
        value, "torchvision", "StandardTransform"
    )


def _is_copyable(value: Any) -> bool:
    plain = all(base is object or base.__flags__ & _HEAP_TYPE for base in type(value).__mro__)
    slotted = any(vars(base).get("__slots__") for base in type(value).__mro__)
    return plain and not slotted and hasattr(value, "__dict__")


def _steps_of_class(kind: type) -> dict[str, Any]:
    """Returns the class's attributes that may hold transforms, which its methods do not."""
    found = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {
        name: value
        for name, value in found.items()
        if not hasattr(type(value), "__get__")
        and (library_of(value) or _TRANSFORM_NAME.search(name))
    }


class Substitution:
    """Copies a dataset, with `substitute(transform)` in the place of each transform in it.

    It looks in the attributes, in the datasets that those hold, and in the variables of the
    function that a Hugging Face dataset was given.
    """

    def __init__(self, substitute: Callable[[Any], Any]) -> None:
        self._substitute = substitute

    def in_dataset(self, dataset: Any, depth: int = 0) -> Any:
        if has_base(dataset, "datasets", "Dataset"):
            settings = dict(dataset._format_kwargs or {})
            if "transform" in settings:
                settings["transform"] = self._in_function(settings["transform"], depth + 1)
            return shallow_copy(dataset, _format_kwargs=settings)
        if not _is_copyable(dataset):
            return dataset
        made = shallow_copy(dataset)
        for name, value in (_steps_of_class(type(dataset)) | vars(dataset)).items():
            vars(made)[name] = self._in_value(value, bool(_TRANSFORM_NAME.search(name)), depth + 1)
        return made

    def _in_value(self, value: Any, is_named: bool, depth: int) -> Any:
        if depth > _MAX_DEPTH or isinstance(value, type):
            return value
        is_dataset = isinstance(value, torch.utils.data.Dataset)
        if is_dataset or has_base(value, "datasets", "Dataset") or is_transform_pair(value):
            return self.in_dataset(value, depth)
        if callable(value) and (is_named or library_of(value)):
            return self._substitute(value)
        if type(value) in (list, tuple, dict) and len(value) <= _MAX_SEARCHED:
            for key, member in list(members(value) or ()):
                if (changed := self._in_value(member, is_named, depth + 1)) is not member:
                    value = replaced(value, (key,), changed)
        return value

    def _in_function(self, function: Any, depth: int) -> Any:
        """The function itself maps a batch, so only what it refers to can be a transform."""

        def inside(value: Any, name: str = "") -> Any:
            if isinstance(value, types.FunctionType | functools.partial):
                return self._in_function(value, depth + 1)
            return self._in_value(value, bool(_TRANSFORM_NAME.search(name)), depth + 1)

        if depth > _MAX_DEPTH:
            return function
        if isinstance(function, functools.partial):
            keywords = {name: inside(value, name) for name, value in function.keywords.items()}
            return functools.partial(inside(function.func), *map(inside, function.args), **keywords)
        if isinstance(function, types.MethodType):
            owner = self.in_dataset(function.__self__, depth + 1)
            return types.MethodType(inside(function.__func__), owner)
        if not isinstance(function, types.FunctionType):
            return self.in_dataset(function, depth + 1)
        variables = variables_of(function)
        changed = {
            name: new
            for name, value in variables.items()
            if value is not function and (new := inside(value, name)) is not value
        }
        code = function.__code__
        cells = [
            types.CellType(changed.pop(name)) if name in changed else cell
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        ]
        known = function.__globals__ | changed if changed else function.__globals__
        defaults = tuple(map(inside, function.__defaults__ or ()))
        made = types.FunctionType(code, known, function.__name__, defaults, tuple(cells))
        made.__kwdefaults__ = {k: inside(v, k) for k, v in (function.__kwdefaults__ or {}).items()}
        vars(made).update(vars(function))
        return made


def read_sample(dataset: Any, row: int) -> Any:
    """Reads it as torch's loader does."""
    many = getattr(dataset, "__getitems__", None)
    return many([row])[0] if many else dataset[row]


def read_aside(dataset: Any, row: int) -> Any:
    """Reads it from a copy, so that no file that the dataset opens is shared with the workers."""
    return read_sample(Substitution(lambda transform: transform).in_dataset(dataset), row)


@dataclasses.dataclass
class Call:
    """One call of a transform. `inputs` is the pair of its arguments and its keywords."""

    transform: int
    inputs: tuple[tuple[Any, ...], dict[str, Any]]
    result: Any = None


class _Recorder:
    """Passes for the transform, even under `isinstance`."""

    def __init__(
        self, transform: Any, on_call: Callable[..., Any], on_access: Callable[[], None]
    ) -> None:
        vars(self).update(_transform=transform, _on_call=on_call, _on_access=on_access)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._on_call((args, kwargs))

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._transform, name)
        if not isinstance(value, str | int | float | None):  # It may be a way to change a step.
            self._on_access()
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        self._on_access()
        vars(self)[name] = value

    def __bool__(self) -> bool:
        return bool(self._transform)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._transform)


class _Listener:
    """It is apart from the copy of the dataset, so that dropping that closes its files at once."""

    def __init__(self, only_images: bool) -> None:
        self.only_images = only_images
        self.transforms: list[Any] = []
        self.passed: set[int] = set()
        self.respond: Callable[[Call], Any]
        self.watched: list[Any] = []
        self.state: list[Any] = []
        self.has_drawn = self.has_accessed = False
        self.failure: Exception | None = None

    def substitute(self, transform: Any) -> _Recorder:
        if not any(transform is known for known in self.transforms):
            self.transforms.append(transform)
        number = next(n for n, known in enumerate(self.transforms) if known is transform)
        return _Recorder(transform, functools.partial(self._on_call, number), self._on_access)

    def _on_access(self) -> None:
        self.has_accessed = True

    def _on_call(self, number: int, inputs: Any) -> Any:
        if self.only_images and not any(is_picture(v) or Form.of(v) for _, v in leaves(inputs)):
            self.passed.add(number)
            return self.transforms[number](*inputs[0], **inputs[1])
        self.check_draws()
        has_drawn = self.has_drawn
        try:
            result = None if self.failure else self.respond(Call(number, inputs))
        except Exception as error:
            self.failure = error
        # A dataset may catch any exception and try another sample, so it is left to finish first.
        if self.failure:
            return self.transforms[number](*inputs[0], **inputs[1])
        generators.advance()  # This shows a dataset that puts a generator back between two calls.
        self.state, self.has_drawn = generators.states(self.watched), has_drawn
        return result

    def on_draw(self) -> None:
        self.has_drawn = True

    def check_draws(self) -> None:
        self.has_drawn |= generators.states(self.watched) != self.state


class Recording:
    """A copy of a dataset whose transforms are answered by a function. One thread uses it.

    With `only_images`, a transform that is given no image runs as a part of the dataset.
    """

    def __init__(self, dataset: Any, only_images: bool) -> None:
        self._listener = _Listener(only_images)
        self._copy = Substitution(self._listener.substitute).in_dataset(dataset)
        self._listener.watched = generators.kept_by(dataset)

    @property
    def transforms(self) -> list[Any]:
        """The dataset's own transforms, by the numbers that calls have."""
        return self._listener.transforms

    @property
    def passed(self) -> list[Any]:
        """The transforms that have run as a part of the dataset."""
        return [self.transforms[number] for number in sorted(self._listener.passed)]

    @property
    def has_drawn(self) -> bool:
        """Whether the last reading used a random generator outside the recorded calls."""
        return self._listener.has_drawn

    @property
    def has_accessed(self) -> bool:
        """Whether the last reading set a transform's attribute, or took its steps or methods."""
        return self._listener.has_accessed

    def read(self, row: int, respond: Callable[[Call], Any]) -> Any:
        return self._run(lambda: read_sample(self._copy, row), respond)

    def read_together(self, rows: Sequence[int], respond: Callable[[Call], Any]) -> Any:
        return self._run(lambda: self._copy.__getitems__(list(rows)), respond)

    def _run(self, read: Callable[[], Any], respond: Callable[[Call], Any]) -> Any:
        listener = self._listener
        listener.respond, listener.has_drawn, listener.failure = respond, False, None
        listener.has_accessed = False
        listener.state = generators.states(listener.watched)
        try:
            with generators.noticing_hidden_draws(listener.on_draw):
                sample = read()
        finally:
            failure, listener.failure = listener.failure, None
            if failure:
                raise failure
        listener.check_draws()
        return sample
