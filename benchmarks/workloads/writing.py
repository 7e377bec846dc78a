"""Writing many small rows with `Writer.add_batch`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.caches import Codec
from benchmarks.workload import Contender, Context, Measures, Workload

ROWS = 4096
CALLS = 50
SIGNAL = (2, 540)


def write(context: Context, codec: Codec) -> Measures:
    import dlcache
    from dlcache import fields

    generator = np.random.default_rng(0)
    offsets = np.r_[0, generator.integers(200, 400, ROWS).cumsum()]
    signal = generator.standard_normal((ROWS, *SIGNAL), np.float32)
    moves = generator.integers(0, 16, offsets[-1], np.int32)
    schema = {
        "signal": fields.Array("float32", SIGNAL),
        "moves": fields.Array("int32", (None,)),
        "read": fields.Text(),
    }
    columns = {"signal": signal, "moves": moves, "moves_offsets": offsets}
    with TemporaryDirectory(dir=context.work) as folder:
        start = time.perf_counter()
        with dlcache.Writer(Path(folder, "cache"), schema, codec=codec) as out:
            for call in range(CALLS):
                out.add_batch({**columns, "read": [f"read {call}/{row}" for row in range(ROWS)]})
        seconds = time.perf_counter() - start
    megabytes = CALLS * (signal.nbytes + moves.nbytes) / 1e6
    return {"rate": CALLS * ROWS / seconds, "mb_per_second": megabytes / seconds}


WORKLOAD = Workload(
    f"{CALLS} calls of add_batch, each with {ROWS:,} rows of 5.5 kB, until the cache is closed.",
    "nothing",
    lambda data: data,
    lambda context: None,
    [Contender(f"dlcache {codec}", write, [{"codec": codec}]) for codec in ("raw", "zstd")],
    [],
)
