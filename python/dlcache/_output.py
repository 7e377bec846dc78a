"""Arranges a batch or a sample as a loader's `output=` asks."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

# The name of one array, the names for a tuple, or a dict from new keys to names.
Output = str | Sequence[str] | Mapping[str, str]


def checked_output(output: Any) -> str | list[str] | dict[str, str] | None:
    """Returns a copy that JSON can hold."""
    if output is None or isinstance(output, str):
        return output
    if isinstance(output, Mapping) and all(isinstance(s, str) for s in (*output, *output.values())):
        return dict(output)
    if isinstance(output, list | tuple) and all(isinstance(name, str) for name in output):
        return list(output)
    raise TypeError(
        'output must be names such as ("image", "label"), or a dict such as '
        f'{{"pixel_values": "image"}}, not {output!r:.80}'
    )


def require_names(output: Output | None, available: Collection[str]) -> None:
    names = [output] if isinstance(output, str) else output or ()
    for name in names.values() if isinstance(names, Mapping) else names:
        if name not in available:
            is_reversed = isinstance(names, Mapping) and any(key in available for key in names)
            advice = '. The new keys come first, as in {"pixel_values": "image"}' * is_reversed
            raise ValueError(
                f"output asks for {name!r}, but the batch has only {list(available)}{advice}"
            )


def arrange(values: dict[str, Any], output: Output | None) -> Any:
    if output is None:
        return values
    require_names(output, values)
    if isinstance(output, Mapping):
        return {key: values[name] for key, name in output.items()}
    return values[output] if isinstance(output, str) else tuple(values[name] for name in output)
