"""Video files as sources of frames, decoded by PyAV."""

import bisect
import contextlib
import dataclasses
import itertools
import math
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _core, fields
from dlcache._plural import counted
from dlcache._sources import columns, link, splits
from dlcache._sources.columns import Column
from dlcache._sources.cursor import Cursor, Cursors
from dlcache._sources.records import Group, Records, digest

# In these, each packet is one frame and has its time. Other videos are decoded to count them.
_INDEXED_FORMATS = ("mov", "matroska")
_INDEXED_CODECS = ("h264", "hevc", "av1", "vp9", "mjpeg", "prores", "ffv1")
# A playlist with a video's name could make FFmpeg open other files, or the network.
_FORMATS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg,yuv4mpegpipe,m4v,h264,hevc,gif"
_FOLDERS_WITHOUT_MEANING = ("videos", "video", "clips", "data")
_UNKNOWN_FIELD_ORDER, _PROGRESSIVE = 0, 1
# Containers round times, as Matroska does to milliseconds.
_TIME_SLACK = 0.001


@dataclasses.dataclass(frozen=True)
class _Video:
    path: Path
    # The numbers of the frames that are kept, and how many frames there are in all.
    chosen: Sequence[int]
    total: int = 0
    problem: str = ""


@contextlib.contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yields the container and its video stream."""
    import av

    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    # Before version 19, PyAV must be told to accept tags that are not UTF-8.
    is_strict = int(av.__version__.split(".")[0]) < 19
    leniency: dict[str, Any] = {"metadata_errors": "replace"} if is_strict else {}
    try:
        with av.open(f"file:{path}", container_options=options, **leniency) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise link.BadSampleError("it has no video that PyAV can decode")
            yield container, stream
    except av.FFmpegError as error:
        if link.is_system_fault(error):
            raise
        raise link.BadSampleError(f"it is damaged or truncated: {error.strerror}") from None


def _decode(container: Any, stream: Any) -> Iterator[Any]:
    # By default FFmpeg hides damage, and returns frames that it has guessed.
    stream.codec_context.options = {"err_detect": "explode"}
    for packet in container.demux(stream):
        for frame in packet.decode():
            if frame.is_corrupt or packet.is_corrupt:
                raise link.BadSampleError("it is damaged: a frame cannot be fully decoded")
            yield frame


def _times_in_packets(path: Path) -> list[float] | None:
    """Returns each frame's time in seconds, in display order, or None if the packets lack it."""
    with _open(path) as (container, stream):
        context = stream.codec_context
        packets = [
            (p.pts, p.is_discard, p.is_corrupt, p.is_keyframe)
            for p in container.demux(stream)
            if p.size
        ]
        if (
            len(packets) < stream.frames
            and container.format.name.startswith(("mov", "avi"))
            and _is_cut(container, stream, path)
        ):
            raise link.BadSampleError(
                f"it is truncated: it has {len(packets)} of its {counted(stream.frames, 'frame')}"
            )
        if any(is_corrupt for _, _, is_corrupt, _ in packets):
            raise link.BadSampleError("it is damaged or truncated")
        stamps = [stamp for stamp, *_ in packets]
        _check_duration(container, stream, stamps)
        if not (
            container.format.name.startswith(_INDEXED_FORMATS)
            and context.codec.canonical_name in _INDEXED_CODECS
            and getattr(context, "field_order", 0) in (_UNKNOWN_FIELD_ORDER, _PROGRESSIVE)
            and packets
            and None not in stamps
            and packets[0][3]
            and stamps[0] == min(stamps)
        ):
            return None
        return sorted(
            float(stamp * stream.time_base) for stamp, is_discard, *_ in packets if not is_discard
        )


def _is_cut(container: Any, stream: Any, path: Path) -> bool:
    """An edit list or dropped frames also leave fewer packets than the header declares."""
    size = path.stat().st_size
    if container.format.name == "avi":
        with path.open("rb") as file:
            return int.from_bytes(file.read(8)[4:], "little") > size
    return any(entry.pos + entry.size > size for entry in stream.index_entries)


def _check_duration(container: Any, stream: Any, stamps: Sequence[int | None]) -> None:
    """Matroska declares no frame count, and FFmpeg reads a truncated file without an error."""
    declared = stream.metadata.get("DURATION", "").split(":")
    known = [stamp for stamp in stamps if stamp is not None]
    if container.format.name.startswith("matroska") and len(declared) == 3 and len(known) > 1:
        end = sum(float(part) * unit for part, unit in zip(declared, (3600, 60, 1), strict=True))
        longest_step = max(np.diff(sorted(known)))
        if end - float((max(known) + 2 * int(longest_step)) * stream.time_base) > _TIME_SLACK:
            raise link.BadSampleError(
                f"it is truncated: it ends before its declared length of {end:.1f} seconds"
            )


def _times_in_frames(path: Path) -> list[float]:
    with _open(path) as (container, stream):
        times = [frame.time for frame in _decode(container, stream)]
        if None in times or times != sorted(times):
            step = 1 / float(stream.guessed_rate or 25)
            return [number * step for number in range(len(times))]
        return times


def choose_frames(times: Sequence[float], fps: float | None, step: int | None) -> Sequence[int]:
    """With `fps`, chooses the first frame in each period. No frame is repeated."""
    if fps is None:
        return range(0, len(times), step or 1)
    periods = [math.floor((time - times[0] + _TIME_SLACK) * fps) for time in times]
    return [
        number
        for number, period in enumerate(periods)
        if number == 0 or period > periods[number - 1]
    ]


def _scan(path: Path, options: Mapping[str, Any]) -> _Video:
    try:
        times = _times_in_packets(path) or _times_in_frames(path)
        if not times:
            raise link.BadSampleError("it has no frames")
    except link.BadSampleError as error:
        return _Video(path, [0], problem=str(error))
    return _Video(path, choose_frames(times, options["fps"], options["frame_step"]), len(times))


def _chosen_frames(video: _Video) -> Iterator[Any]:
    """Yields the last frame only once the count is checked, since a miscount shifts all frames."""
    wanted = iter(video.chosen)
    number, count, last = next(wanted), 0, None
    with _open(video.path) as (container, stream):
        stream.thread_type = "AUTO"
        for count, frame in enumerate(_decode(container, stream), 1):
            if count - 1 == video.chosen[-1]:
                last = frame
            elif count - 1 == number:
                yield frame
                number = next(wanted)
    if count != video.total:
        raise link.BadSampleError(
            f"it is damaged: it decodes to {counted(count, 'frame')}, but declares {video.total}"
        )
    yield last


def _upright(pixels: NDArray[Any], frame: Any) -> NDArray[Any]:
    """Applies the display matrix, by which a phone says how it was held."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32)[:5].tolist()
    if abs(a) + abs(d) < abs(b) + abs(c):
        pixels, a, b, c, d = pixels.swapaxes(0, 1), c, a, d, b
    if 100 * (abs(b) + abs(c)) > abs(a) + abs(d):
        raise link.BadSampleError("its display rotation is not a multiple of 90 degrees")
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _place_videos(names: Sequence[Path]) -> list[tuple[str, str | None]]:
    """Returns each video's split and class, from the folders of its path within the dataset."""
    folders = [list(name.parts[:-1]) for name in names]
    found = [("train", parts) for parts in folders]
    for depth in range(min(map(len, folders))):
        level = {parts[depth] for parts in folders}
        if all(map(splits.split_in_name, level)) and (
            len(level) > 1 or all(map(splits.is_split, level))
        ):
            found = [
                (splits.split_in_name(p[depth]) or "", p[:depth] + p[depth + 1 :]) for p in folders
            ]
            break
    rest = [
        [part for part in parts if part.lower() not in _FOLDERS_WITHOUT_MEANING]
        for _, parts in found
    ]
    while len(tops := {parts[0] for parts in rest if parts}) == 1 and all(rest):
        rest = [parts[1:] for parts in rest]
    labelled = {split for (split, _), parts in zip(found, rest, strict=True) if parts}
    for name, (split, _), parts in zip(names, found, rest, strict=True):
        if not parts and split in labelled:
            raise _core.Error(
                f"{str(name)!r} is not in a class folder, although other videos are. Move it into "
                "one"
            )
    # One such folder, with videos right in it, is a class: "train" beside "bus" and "car".
    unclear = sorted(filter(splits.is_split, tops))
    if len(unclear) > 1 or any(len(parts) > 1 and parts[0] in unclear for parts in rest):
        raise _core.Error(
            f"the folders {unclear} look like splits, but the folders beside them do not. Rename "
            "or move them, so that this level holds only splits or only classes"
        )
    return [
        (split, parts[0] if parts else None) for (split, _), parts in zip(found, rest, strict=True)
    ]


def _as_text(name: str | Path) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


class VideoRecords(Records):
    def __init__(self, folder: Path, files: Sequence[Path], options: Mapping[str, Any]) -> None:
        av = link.require("av", "reading video", "video")
        files = sorted(files, key=lambda file: columns.natural_order(str(file)))
        names = [file.relative_to(folder) for file in files]
        places = _place_videos(names)
        with ThreadPoolExecutor(options["jobs"]) as pool:
            self._videos = list(pool.map(lambda file: _scan(file, options), files))
        classes = sorted({label for _, label in places if label is not None})
        if options["class_order"] == "numeric":
            classes.sort(key=columns.natural_order)
        numbers = {name: number for number, name in enumerate(classes)}
        self._labels = [numbers.get(label or "", -1) for _, label in places]
        choice = [av.__version__, options["fps"], options["frame_step"]]
        groups = [
            Group(
                f"{names[i]}/",
                len(video.chosen),
                places[i][0],
                [video.path],
                digest([choice, self._labels[i]]),
                video=i,
            )
            for i, video in enumerate(self._videos)
        ]
        found = [
            Column("image", (0,), fields.Image(), is_open=True),
            Column("label", (1,), fields.Label()),
        ]
        super().__init__(
            counted(len(files), "video"),
            found if classes else found[:1],
            groups,
            list(map(_as_text, classes)),
            "sequential",
            has_original_size=True,
            name_lists={"videos": list(map(_as_text, names))},
        )
        self._starts = [0, *itertools.accumulate(group.count for group in groups)]
        self._cursors = Cursors(self._make_cursor, options["jobs"] + 1)
        self._jobs: int = options["jobs"]
        self._per_thread = threading.local()

    def _make_cursor(self, number: int) -> Cursor[Any]:
        return Cursor(lambda _: 0, lambda _: _chosen_frames(self._videos[number]), self._jobs)

    def sample(self, index: int) -> Any:
        from av.video.reformatter import VideoReformatter

        number = bisect.bisect_right(self._starts, index) - 1
        if problem := self._videos[number].problem:
            raise link.BadSampleError(problem)
        frame = self._cursors.get(number, index - self._starts[number])
        # A frame's own converter would be set up anew for each frame, with threads of its own.
        if not hasattr(self._per_thread, "converter"):
            self._per_thread.converter = VideoReformatter()
        converted = self._per_thread.converter.reformat(frame, format="rgb24", threads=1)
        return _upright(converted.to_ndarray(), frame), self._labels[number]
