"""Serves requests by number from a source that can only be read forwards."""

import collections
import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

_T = TypeVar("_T")


class EndError(Exception):
    """The source ended before the item that was asked for. Its argument is the number of items."""


class Cursor(Generic[_T]):
    """Keeps the last few items that it skipped, since the compiler's jobs ask nearly in order.

    Args:
        start_for: Returns the nearest item number, up to this one, at which reading can start.
        read_from: Yields the items from that start onwards.
        jobs: How many requests may be under way at once.
    """

    def __init__(
        self, start_for: Callable[[int], int], read_from: Callable[[int], Iterator[_T]], jobs: int
    ) -> None:
        self._start_for, self._read_from, self._keep = start_for, read_from, 2 * jobs
        self._lock = threading.Lock()
        self._items: Iterator[_T] | None = None
        self._position = 0
        self._waiting: dict[int, _T] = {}
        # The first item that failed, and its error. Every later item raises the same error.
        self._failure: tuple[int, Exception] | None = None

    def get(self, number: int) -> _T:
        with self._lock:
            if number in self._waiting:
                return self._waiting.pop(number)
            if self._failure and number >= self._failure[0]:
                raise self._failure[1].with_traceback(None)
            start = self._start_for(max(number - self._keep, 0))
            if self._items is None or number < self._position or start > self._position:
                self._items, self._position = self._read_from(start), start
            while True:
                item = self._advance(self._items)
                if self._position > number:
                    return item
                self._waiting[self._position - 1] = item
                if len(self._waiting) > self._keep:
                    del self._waiting[next(iter(self._waiting))]

    def _advance(self, items: Iterator[_T]) -> _T:
        try:
            item = next(items)
        except Exception as error:
            failure = EndError(self._position) if isinstance(error, StopIteration) else error
            self._failure, self._items = (self._position, failure), None
            raise failure from failure.__cause__
        self._position += 1
        return item


class Cursors(Generic[_T]):
    """Keeps the cursors of the few files that were used last."""

    def __init__(self, make: Callable[[int], Cursor[_T]], most: int) -> None:
        self._make, self._most = make, most
        self._lock = threading.Lock()
        self._open: collections.OrderedDict[int, Cursor[_T]] = collections.OrderedDict()

    def get(self, file: int, number: int) -> _T:
        with self._lock:
            if file not in self._open:
                self._open[file] = self._make(file)
            self._open.move_to_end(file)
            cursor = self._open[file]
            if len(self._open) > self._most:
                self._open.popitem(last=False)
        return cursor.get(number)
