"""Divides the user's transforms into native ones and segments of Python ones.

A transform's native equivalent depends on the image that reaches it: its form, dtype and channels.
After a native transform, binding the pipeline reveals those. After a Python transform, they are
found by a probe, which runs the transform on the first sample.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from dlcache import _core, _translation, _values
from dlcache import transforms as T
from dlcache._dataset import Dataset, core_of
from dlcache._python_steps import failures, forms
from dlcache._python_steps.calls import FOLLOWERS, Call, name_of
from dlcache._python_steps.conflicts import require_effect, require_no_lost_rows, require_possible
from dlcache._python_steps.markers import StartsAs, WholeSample
from dlcache._python_steps.results import Results
from dlcache._python_steps.segment import Outcome, ProbeFinishedError, Segment
from dlcache._python_steps.workers import Workers
from dlcache._translation import Container, Form, ImageState
from dlcache.transforms._base import is_native

Place = Literal["native", "python"]
# A described native transform or a Segment. A described container's members are nodes too.
_Node = Any
# A list that has one of these expects a Pillow image before it.
_FROM_PILLOW = ("ToTensor", "PILToTensor", "ToImage", "MaybeToTensor", "MaybePILToTensor")
_MAX_DEPTH = 24


@dataclasses.dataclass(frozen=True)
class Steps:
    """A loader's transforms, ready to run."""

    described: list[dict[str, Any]]
    # There is one for each Callback among `described`, in the order in which they are written.
    segments: Sequence[Segment] = ()
    # The name of each step as the user wrote it, and where it runs.
    listed: Sequence[tuple[str, Place]] = ()
    # The user's list. It is None if all are dlcache's own transforms, which are immutable.
    given: Sequence[Any] | None = None

    @classmethod
    def of_described(cls, described: list[dict[str, Any]]) -> "Steps":
        return cls(described, listed=[(name, "native") for name in _names_in(described)])

    @property
    def results(self) -> tuple[str, Results] | None:
        """The field name and structure of the last transform's result, if that is not an image."""
        last = self.segments[-1] if self.segments else None
        if last and last.outcome and isinstance(last.outcome.results, Results):
            return last.calls[0].images[0], last.outcome.results
        return None


def _names_in(described: Any) -> Iterator[str]:
    for step in described if isinstance(described, list) else ():
        if isinstance(step, dict):
            members = step.get("transforms")
            yield from _names_in(members) if members else [str(step.get("name"))]


def _describe(nodes: list[_Node], segments: list[Segment]) -> list[dict[str, Any]]:
    described = []
    for node in nodes:
        if isinstance(node, Segment):
            segments.append(node)
            node = node.describe()
        elif "transforms" in node:
            node = node | {"transforms": _describe(node["transforms"], segments)}
        described.append(node)
    return described


def _members_of(step: Any) -> list[Any]:
    members = step if isinstance(step, list | tuple) else getattr(step, "transforms", None)
    return list(members) if isinstance(members, list | tuple) else []


def _class_names(step: Any, depth: int = 0) -> Iterator[str]:
    if depth > _MAX_DEPTH:
        raise ValueError(f"the transforms are nested more than {_MAX_DEPTH} levels deep")
    yield from (kind.__name__ for kind in type(step).__mro__)
    for member in _members_of(step):
        yield from _class_names(member, depth + 1)


@dataclasses.dataclass
class _Chain:
    """The transforms of one list that have been resolved so far."""

    # Those of the enclosing lists, which run first.
    before: list[_Node]
    # It is None until a step needs a form.
    form: Form | None = None
    nodes: list[_Node] = dataclasses.field(default_factory=list)
    listed: list[tuple[str, Place]] = dataclasses.field(default_factory=list)
    # Whether the last node is a segment whose result the next Python step takes as it is.
    is_open: bool = False
    after_albumentations: bool = False
    # The form that the last step such as ToImage has asked for.
    converted: Form | None = None


class _Resolver:
    def __init__(
        self, dataset: Dataset, names: list[str], given: Any, plain: Form, pickles: bool
    ) -> None:
        self._dataset, self._names, self._plain, self._pickles = dataset, names, plain, pickles
        self._formats([])  # This rejects an unknown field name.
        self._fields = {name: dataset.fields[name] for name in names}
        self._expects_pillow = any(name in _FROM_PILLOW for name in _class_names(given))
        # If the caller knows the form, each step gets just what the one before has returned.
        self._chooses_forms = not isinstance(given[0], StartsAs)
        if not any(field.kind == "image" for field in self._fields.values()):
            raise ValueError(
                "these transforms act on images, but none of the loaded fields is an image"
            )

    def resolve(self, steps: Sequence[Any]) -> Steps:
        chain = self._chain(_Chain([]), steps)
        outcome = self._probe(chain)
        if outcome and isinstance(outcome.results, str):
            raise TypeError(f"{chain.listed[-1][0]}: {outcome.results}")
        segments: list[Segment] = []
        described = _describe(chain.nodes, segments)
        if outcome and outcome.results and _values.find_steps(described, "MultiView"):
            raise ValueError(
                f"{chain.listed[-1][0]} must return an image, because the transforms include "
                "MultiView"
            )
        if outcome and outcome.results and self._pickles and self._dataset._frames:
            raise ValueError(
                f"{chain.listed[-1][0]} must return an image when clips are loaded with a "
                "collate_fn"
            )
        require_no_lost_rows(described, segments)
        return Steps(described, segments, chain.listed, steps)

    def _chain(self, chain: _Chain, steps: Sequence[Any]) -> _Chain:
        for step in steps:
            if isinstance(step, StartsAs):
                chain.form = step.form
            elif isinstance(step, T.Transform):
                self._add_own(chain, step)
            elif not (callable(step) or isinstance(step, WholeSample)):
                raise TypeError(f"each transform must be callable, but {step!r:.80} is not")
            elif not self._add_translated(chain, step):
                self._add_python(chain, step)
            if name_of(step) in (*_FROM_PILLOW, "ToPILImage"):
                chain.converted = "pil" if name_of(step) == "ToPILImage" else "tensor"
        return chain

    def _add_own(self, chain: _Chain, step: T.Transform) -> None:
        if (outcome := self._probe(chain)) and outcome.images is None:
            raise ValueError(
                f"{type(step).__name__} needs an image, but {chain.listed[-1][0]}, which comes "
                "before it, returns something else"
            )
        if is_native(step):
            self._append(chain, [step._describe()])
            chain.listed += Steps.of_described([step._describe()]).listed
        elif not self._add_container(chain, step._describe(), _members_of(step)):
            raise ValueError(
                f"the Python transforms inside {type(step).__name__} must return an image. Inside "
                "RandomApply or RandomChoice, that image must also keep the stored dtype and its "
                "number of channels"
            )
        if chain.form == "pil" and not forms.fits_pillow(*self._format(chain)):
            chain.form = "tensor"

    def _add_translated(self, chain: _Chain, step: Any) -> bool:
        """Returns False, and adds nothing, if the step has no native form here."""
        library = _translation.library_of(step)
        if library is None and type(step).__name__ != "Sequential":
            return False
        if (outcome := self._probe(chain)) and outcome.images is None:
            return False
        state = self._state(chain, step)
        if container := _translation.open_container(step, state):
            return self._add_opened(chain, container)
        translation = _translation.translate(step, state)
        described = [native._describe() for native in translation.steps] if translation else []
        if translation is None or not self._binds(chain, described):
            return False
        self._append(chain, described)
        chain.form = translation.form
        chain.after_albumentations = library == "albumentations"
        chain.listed.append((name_of(step), "native"))
        return True

    def _add_opened(self, chain: _Chain, container: Container) -> bool:
        if container.kind == "compose":
            self._chain(chain, container.members)
        else:
            kind = T.RandomApply if container.kind == "apply" else T.RandomChoice
            empty = kind([T.Compose([])] * len(container.members), container.p)
            if not self._add_container(chain, empty._describe(), container.members):
                return False
        for step in container.last:
            self._probe(chain)
            self._append(chain, [step._describe()])
        return True

    def _add_container(self, chain: _Chain, described: dict[str, Any], members: list[Any]) -> bool:
        """Returns False, and adds nothing, if the result would not suit the native container."""
        name = described["name"]
        is_conditional = name in ("RandomApply", "RandomChoice")
        has_alternatives = name in ("RandomChoice", "MultiView")
        inner = []
        for steps in [[member] for member in members] if has_alternatives else [members]:
            start = dataclasses.replace(
                chain, before=chain.before + chain.nodes, nodes=[], listed=[], is_open=False
            )
            inner.append(self._chain(start, steps))
            if (outcome := self._probe(inner[-1])) and outcome.images is None:
                return False
            if is_conditional and self._format(inner[-1]) != self._format(chain):
                return False
        nodes = inner[0].nodes if not has_alternatives else [_as_one(c.nodes) for c in inner]
        if not self._binds(chain, [described | {"transforms": nodes}]) and is_conditional:
            return False
        self._append(chain, [described | {"transforms": nodes}])
        chain.listed += [entry for part in inner for entry in part.listed]
        chain.form = (is_conditional and chain.form) or inner[-1].form
        chain.after_albumentations = inner[-1].after_albumentations
        chain.converted = inner[-1].converted
        return True

    def _add_python(self, chain: _Chain, step: Any) -> None:
        library = _translation.library_of(step)
        last = chain.nodes[-1] if chain.nodes and isinstance(chain.nodes[-1], Segment) else None
        if last and isinstance(last.calls[-1].step, WholeSample):
            raise ValueError("a transform that takes the whole sample must be the last one")
        form: Form | None = None
        if isinstance(step, WholeSample):
            form = "numpy"
        elif not chain.is_open or library:
            outcome = self._probe(chain)
            form = None if outcome and outcome.images is None else self._state(chain, step).form
        call = Call.of(step, form, self._fields)
        require_possible(call, self._fields, _describe(chain.before + chain.nodes, []))
        if self._chooses_forms:
            require_effect(call)
        if last and isinstance(chain.nodes[-1], Segment):
            chain.nodes[-1] = dataclasses.replace(last, calls=(*last.calls, call), outcome=None)
        else:
            channels = self._format(chain)[1]
            chain.nodes.append(Segment((call,), self._fields, channels, self._pickles))
        chain.is_open, chain.after_albumentations = True, library == "albumentations"
        chain.listed.append((name_of(step), "python"))

    def _append(self, chain: _Chain, nodes: list[_Node]) -> None:
        chain.nodes += nodes
        chain.is_open = False

    def _state(self, chain: _Chain, step: Any) -> ImageState:
        dtype, channels = self._format(chain)
        form = self._form_for(chain, step, forms.fits_pillow(dtype, channels))
        kinds = frozenset(f.kind for f in self._fields.values() if f.kind in FOLLOWERS)
        nodes = chain.before + chain.nodes
        start = max((i + 1 for i, n in enumerate(nodes) if isinstance(n, Segment)), default=0)
        since = _describe(nodes[start:], [])
        scaled_bytes = _only_scale(since) and self._formats(nodes[:start])[0][0] == "uint8"
        has_noise = any(t["value"] == "random" for t in _values.find_steps(since, "RandomErasing"))
        return ImageState(form, dtype, channels, kinds, scaled_bytes, has_noise)

    def _form_for(self, chain: _Chain, step: Any, fits_pillow: bool) -> Form:
        """Returns the form that the list implies, or else the one that the transform expects."""
        library, form = _translation.library_of(step), chain.form
        if form is not None and not self._chooses_forms:
            return form
        if library == "albumentations":
            return form or "numpy"
        # Most v2 transforms silently skip an array, and some skip a Pillow image too.
        if library == "torchvision.v2" and not (self._expects_pillow or chain.converted):
            return form if form == "pil" and name_of(step) == "ToPILImage" else "tensor"
        if library and form == "numpy" and chain.after_albumentations:
            form = chain.converted
        if form is None and not library and self._plain == "numpy":
            return "pil" if self._expects_pillow and fits_pillow else "numpy"
        return form or ("pil" if fits_pillow and name_of(step) != "ToPILImage" else "tensor")

    def _formats(self, nodes: list[_Node]) -> list[tuple[str, int]]:
        described = _values.to_json(_describe(nodes, []), "transforms")
        return _core.image_formats(core_of(self._dataset), self._names, described)

    def _format(self, chain: _Chain) -> tuple[str, int]:
        return self._formats(chain.before + chain.nodes)[0]

    def _binds(self, chain: _Chain, nodes: list[_Node]) -> bool:
        try:
            self._formats(chain.before + chain.nodes + nodes)
        except ValueError:
            return False
        return True

    def _probe(self, chain: _Chain) -> Outcome | None:
        """If the chain ends in a segment, finds out what that returns."""
        last = chain.nodes[-1] if chain.nodes else None
        if not isinstance(last, Segment):
            return None
        if last.outcome is not None:
            return last.outcome
        outcome = self._run_first_sample(chain.before + chain.nodes)
        chain.nodes[-1] = dataclasses.replace(last, outcome=outcome)
        if outcome.images is not None:
            chain.form = outcome.images[0].form
            if outcome.widens_masks:
                cast = T.ToDtype(outcome.images[0].dtype, mask_dtype="int64")
                self._append(chain, [cast._describe()])
        return outcome

    def _run_first_sample(self, nodes: list[_Node]) -> Outcome:
        if len(self._dataset) == 0:
            images = [forms.ImageFormat("tensor", *one) for one in self._formats(nodes[:-1])]
            return Outcome(images, None, False)
        segments: list[Segment] = []
        config = {"transforms": _describe(nodes, segments), "fields": self._names, "seed": 0}
        workers = Workers(segments, {"num_workers": 1})
        config |= {"num_workers": 1, "prefetch_factor": 1, "persistent_workers": False}
        try:
            core = core_of(self._dataset)
            json = _values.to_json(config, "transforms")
            _core.Loader(json, core, None, None, "by_workers", workers.core).fetch(None)
        except _core.StepFailure as failure:
            error = failures.user_exception(failure, self._dataset, workers.close)
            if isinstance(error, ProbeFinishedError):
                outcome: Outcome = error.args[0]
                return outcome
            raise error from error.__cause__
        finally:
            workers.close()
        raise AssertionError("a segment without an outcome always ends its batch")


def _only_scale(described: list[dict[str, Any]]) -> bool:
    """Whether these native steps cast the image to the range from 0 to 1, and leave it there."""
    casts = [cast for cast in _values.find_steps(described, "ToDtype") if cast["dtype"] != "uint8"]
    return bool(casts) and casts[0]["scale"] and not _values.find_steps(described, "Normalize")


def _as_one(nodes: list[_Node]) -> _Node:
    return nodes[0] if len(nodes) == 1 else {"name": "Compose", "transforms": nodes}


def resolve(
    transforms: Any, dataset: Dataset, fields: Sequence[str] | None, *, plain: Form, pickles: bool
) -> Steps:
    """Takes None, one transform, a list or a Compose.

    `plain` is the form that a plain function receives, unless the list implies another. `pickles`
    is True if the samples go to a collate_fn.
    """
    if isinstance(transforms, Mapping | str):
        raise TypeError(
            f"transforms must be one transform, a list or a Compose, not {transforms!r:.80}"
        )
    if transforms is None or isinstance(transforms, list | tuple) or type(transforms) is T.Compose:
        steps = _members_of(transforms)
    else:
        steps = [transforms]
    if all(map(is_native, steps)):
        return Steps.of_described([step._describe() for step in steps])
    names = list(dataset.fields if fields is None else fields)
    return _Resolver(dataset, names, steps, plain, pickles).resolve(steps)
