"""Writing small videos with PyAV."""

import fractions

import av
import numpy as np
from compiling import waves


def write_video(path, count=12, codec="libx264", times=None, setup=lambda stream: None, **options):
    """`times` are in milliseconds. By default there are 25 frames a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as out:
        stream = out.add_stream(codec, 25, width=64, height=48, pix_fmt="yuv420p")
        if times:
            stream.time_base = stream.codec_context.time_base = fractions.Fraction(1, 1000)
        setup(stream)
        for number in range(len(times) if times else count):
            frame = av.VideoFrame.from_ndarray(np.roll(waves(64, 48, 1), 3 * number, 1), "rgb24")
            frame.pts = times[number] if times else number
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return path
