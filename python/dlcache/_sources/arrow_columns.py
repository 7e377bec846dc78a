"""Turns the columns of an Arrow table, and Hugging Face's description of them, into fields."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dlcache import _core, fields
from dlcache._sources import columns, link, values
from dlcache._sources.columns import Column, Place
from dlcache._sources.pictures import Candidate
from dlcache._sources.samples import Seen

_LISTS = ("List", "LargeList", "Sequence")


@dataclasses.dataclass(frozen=True)
class _Leaf:
    """A column, or a member of a column of structs."""

    place: Place
    # The Arrow type within any lists, and the length of each of those, or None where it varies.
    kind: Any
    shape: tuple[int | None, ...]
    # Its Hugging Face feature, which may be empty.
    feature: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.place[-1])

    @property
    def title(self) -> str:
        return ".".join(map(str, self.place))


def _within_lists(feature: Any) -> Any:
    while isinstance(feature, list) or (
        isinstance(feature, dict) and feature.get("_type") in _LISTS
    ):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    return feature if isinstance(feature, dict) else {}


def _leaves(
    kind: Any, feature: Any, place: Place, shape: tuple[int | None, ...] = ()
) -> Iterator[_Leaf]:
    """The Arrow type gives the shape, since old features misdescribe a struct of lists."""
    import pyarrow as pa

    feature = _within_lists(feature)
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_dictionary(kind):
        yield from _leaves(kind.value_type, feature, place, shape)
    elif (
        pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    ):
        yield from _leaves(
            kind.value_type, feature, place, (*shape, getattr(kind, "list_size", None))
        )
    elif (
        pa.types.is_struct(kind)
        and len(shape) < 2
        and not {f.name for f in kind} <= {"bytes", "path"}
    ):
        for member in kind:
            yield from _leaves(member.type, feature.get(member.name), (*place, member.name), shape)
    else:
        yield _Leaf(place, kind, shape, feature)


class ColumnChooser:
    """Finds the image, mask, label and box columns, and assigns them the standard field names.

    Args:
        schema: The Arrow schema.
        features: Hugging Face's features, as their JSON has them.
        rows: The first rows, as dicts.
        options: The build's options.
        folder: The folder that image paths are relative to.
        read_column: Yields the values of one column in all tables, a piece at a time.
    """

    def __init__(
        self,
        schema: Any,
        features: Mapping[str, Any],
        rows: Sequence[Any],
        options: Mapping[str, Any],
        folder: str,
        read_column: Callable[[str], Iterator[Any]],
    ) -> None:
        self._rows, self._options, self._folder = rows, options, folder
        self._read_column = read_column
        self._leaves = [
            leaf for f in schema for leaf in _leaves(f.type, features.get(f.name), (f.name,))
        ]
        self._chosen: dict[Place, Column] = {}
        self.classes: list[str] = []
        # The class names of the columns that are not the label.
        self.name_lists: dict[str, list[str]] = {}

    def choose(self) -> list[Column]:
        self._choose_pictures()
        boxes = self._choose_boxes()
        self._choose_label(boxes)
        result = list(self._chosen.values())
        for leaf in self._leaves:
            if leaf.place not in self._chosen:
                name = columns.unused_name(
                    leaf.title.replace(".", "_"), ["original_size", *(c.name for c in result)]
                )
                result.append(self._plain(leaf, name, self._is_beside(leaf, boxes)))
                if "names" in leaf.feature:
                    self.name_lists[f"{name}_names"] = leaf.feature["names"]
        return result

    def _seen(self, leaf: _Leaf) -> list[Any]:
        return Seen.at(self._rows, leaf.place).values

    def _pieces(self, place: Place) -> Iterator[Any]:
        """Yields arrays of all the values at a place, without the lists and structs around them."""
        import pyarrow as pa

        for piece in self._read_column(str(place[0])):
            members = list(place[1:])
            while members or hasattr(piece.type, "value_field"):
                is_struct = pa.types.is_struct(piece.type)
                piece = (
                    piece.flatten()[piece.type.get_field_index(members.pop(0))]
                    if is_struct
                    else piece.flatten()
                )
            yield piece

    def _distinct(self, leaf: _Leaf) -> set[str]:
        return {name for piece in self._pieces(leaf.place) for name in piece.to_pylist()} - {None}

    def _dtype_with_nulls(self, leaf: _Leaf, dtype: str) -> str | None:
        """Integers with nulls become float64, as in pandas. Returns None if that would round."""
        import pyarrow.compute as pc

        pieces = [
            (piece.null_count, pc.min_max(piece).as_py()) for piece in self._pieces(leaf.place)
        ]
        if not any(nulls for nulls, _ in pieces):
            return dtype
        is_exact = all(abs(end or 0) <= 2**53 for _, ends in pieces for end in ends.values())
        return "float64" if is_exact else None

    def _starts(self, leaf: _Leaf) -> list[bytes]:
        contents = (v.get("bytes") if isinstance(v, dict) else v for v in self._seen(leaf))
        return [content[:64] for content in contents if isinstance(content, bytes)]

    def _named(self, option: str) -> _Leaf | None:
        wanted = self._options.get(option)
        for leaf in self._leaves:
            if leaf.title == wanted:
                return leaf
        if wanted is not None:
            titles = [leaf.title for leaf in self._leaves]
            raise link.UsageError(f"there is no column {wanted!r}; the columns are {titles}")
        return None

    def _choose_pictures(self) -> None:
        image, mask = self._named("image_column"), self._named("mask_column")
        pictures = [
            leaf
            for leaf in self._leaves
            if leaf in (image, mask)
            or leaf.feature.get("_type") == "Image"
            or (any(map(values.starts_like_image, self._starts(leaf))))
        ]
        for leaf in pictures:
            if leaf.shape:
                raise _core.Error(
                    f"the column {leaf.title!r} has several images in each row, but a field holds "
                    "only one. Pass dlcache.build a Python dataset that returns each image under "
                    "its own key"
                )
        if not pictures:
            titles = [leaf.title for leaf in self._leaves]
            raise _core.Error(
                f"none of the columns {titles} holds images. If one of them holds image paths, "
                "name it with --image-column"
            )
        others = [leaf for leaf in pictures if leaf != mask]
        if not others:
            raise link.UsageError(
                "--mask-column names the only column of images, so no column is left for the image"
            )
        depths = [leaf for leaf in others if columns.names_depth(leaf.name)]
        image = image or min(
            others,
            key=lambda leaf: (
                leaf.name != "image",
                columns.names_a_mask(leaf.name) or leaf in depths,
            ),
        )
        self._chosen[image.place] = self._image(image, "image")
        others.remove(image)
        if mask is None:
            named = (leaf for leaf in others if columns.names_a_mask(leaf.name))
            mask = next((leaf for leaf in named if leaf not in depths), None)
        for leaf in [*filter(None, [mask]), *(leaf for leaf in others if leaf != mask)]:
            taken = ["original_size", *(column.name for column in self._chosen.values())]
            name = columns.unused_name("mask" if leaf == mask else leaf.name, taken)
            dtypes = list(map(values.mask_dtype_of_file, self._starts(leaf)))
            if leaf in depths and (depth := Candidate(Seen.at(self._rows, leaf.place))).pixels:
                column = depth.as_dense()
                self._chosen[leaf.place] = dataclasses.replace(
                    column, name=name, folder=self._folder
                )
            elif leaf == mask or (
                dtypes
                and all(dtypes)
                and Candidate(Seen.at(self._rows, leaf.place)).looks_like_mask
            ):
                field = fields.Mask("uint16" if "uint16" in dtypes else "uint8")
                self._chosen[leaf.place] = Column(name, leaf.place, field, folder=self._folder)
            else:
                self._chosen[leaf.place] = self._image(leaf, name)

    def _image(self, leaf: _Leaf, name: str) -> Column:
        # Hugging Face converts to the feature's mode, if it has one.
        is_grey = leaf.feature.get("mode") == "L"
        field = fields.Image(channels=1 if is_grey else 3)
        return Column(name, leaf.place, field, is_open=not is_grey, folder=self._folder)

    def _choose_boxes(self) -> _Leaf | None:
        box_format = self._options.get("box_format")
        for leaf in self._leaves:
            if (
                leaf.name.lower() in columns.BOX_NAMES
                and len(leaf.shape) in (1, 2)
                and self._dtype(leaf)
            ):
                if not box_format:
                    raise columns.ask_for_box_format(leaf.title)
                self._chosen[leaf.place] = Column(
                    "boxes", leaf.place, fields.Boxes(), box_format=box_format
                )
                return leaf
        if box_format:
            raise link.UsageError(
                f"--box-format needs a column of boxes with one of the names {columns.BOX_NAMES}"
            )
        return None

    def _is_beside(self, leaf: _Leaf, boxes: _Leaf | None) -> bool:
        """Returns whether the leaf has an entry for each box."""
        if (
            boxes is None
            or not leaf.shape
            or len(boxes.shape) < 2
            or leaf.place[:-1] != boxes.place[:-1]
        ):
            return False
        return list(map(len, self._seen(leaf))) == list(map(len, self._seen(boxes)))

    def _label_leaf(self, boxes: _Leaf | None) -> _Leaf | None:
        if named := self._named("label_column"):
            return named
        free = [leaf for leaf in self._leaves if leaf.place not in self._chosen]
        beside = [leaf for leaf in free if len(leaf.shape) == 1 and self._is_beside(leaf, boxes)]
        names = columns.CATEGORY_NAMES if beside else ("label", "labels")
        free = beside or [leaf for leaf in free if not leaf.shape]
        found = [leaf for leaf in free if leaf.name.lower() in names]
        found = found or [leaf for leaf in free if leaf.feature.get("_type") == "ClassLabel"]
        if len(found) > 1:
            raise link.RefusalError(
                f"any of the columns {[leaf.title for leaf in found]} could be the label",
                [(f"To use {leaf.title!r}", {"label_column": leaf.title}) for leaf in found],
            )
        return next(iter(found), None)

    def _choose_label(self, boxes: _Leaf | None) -> None:
        import pyarrow as pa

        leaf = self._label_leaf(boxes)
        if leaf is None:
            return
        per_instance = self._is_beside(leaf, boxes)
        if len(leaf.shape) != per_instance or leaf.place in self._chosen:
            raise link.UsageError(
                f"the column {leaf.title!r} cannot be the label, because it does not hold exactly "
                "one label for each row or box"
            )
        field: fields.Field = fields.Label(per_instance=per_instance)
        self.classes = list(leaf.feature.get("names", []))
        numbers = {}
        if pa.types.is_string(leaf.kind) or pa.types.is_large_string(leaf.kind):
            self.classes = sorted(self._distinct(leaf))
            if self._options.get("class_order") == "numeric":
                self.classes.sort(key=columns.natural_order)
            numbers = {name: number for number, name in enumerate(self.classes)}
        elif pa.types.is_floating(leaf.kind) and not per_instance:
            field = fields.Target()
        name = "categories" if per_instance else "label"
        self._chosen[leaf.place] = Column(name, leaf.place, field, numbers=numbers)

    @staticmethod
    def _dtype(leaf: _Leaf) -> str | None:
        import pyarrow as pa

        tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
        names = {"halffloat": "float16", "float": "float32", "double": "float64"}
        return (
            names.get(str(leaf.kind), str(leaf.kind))
            if any(test(leaf.kind) for test in tests)
            else None
        )

    def _may_be_coordinates(self, leaf: _Leaf) -> bool:
        is_point = leaf.name in ("x", "y") and {"x", "y"} <= {other.name for other in self._leaves}
        has_numbers = bool(leaf.shape or self._dtype(leaf))
        return has_numbers and (
            is_point or any(map(columns.names_coordinates, map(str, leaf.place)))
        )

    def _plain(self, leaf: _Leaf, name: str, per_instance: bool) -> Column:
        import pyarrow as pa

        column = Column(
            name, leaf.place, fields.Text(), may_be_coordinates=self._may_be_coordinates(leaf)
        )
        dtype = self._dtype(leaf)
        if dtype and not leaf.shape and not dtype.startswith("float"):
            dtype = self._dtype_with_nulls(leaf, dtype)
            column = dataclasses.replace(column, is_json=dtype is None)
        # Lists within lists may differ in length, unless they are an array of a fixed shape.
        shape = leaf.feature.get("shape") or leaf.shape
        if dtype and None not in shape[1:]:
            lengths = (None, *shape[1:]) if per_instance else shape
            return dataclasses.replace(
                column, field=fields.Array(dtype, lengths, per_instance=per_instance)
            )
        if leaf.shape or pa.types.is_nested(leaf.kind):
            return dataclasses.replace(column, is_json=True)
        if (
            pa.types.is_binary(leaf.kind)
            or pa.types.is_large_binary(leaf.kind)
            or pa.types.is_fixed_size_binary(leaf.kind)
        ):
            return Column(name, leaf.place, fields.Bytes())
        return column
