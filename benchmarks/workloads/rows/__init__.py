"""Tables: large shuffled batches of small rows of numbers, and opening millions of them."""

from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.rows import ours, peers, table

RAW = "dlcache raw"
STOCK = "TensorDataset in RAM"
BY_BATCH = "TensorDataset in RAM, indexed by whole batches"
OPENING = f"dlcache, opening {table.MANY_ROWS:,} rows"

WORKLOAD = Workload(
    f"2 GB of random rows of {table.ROW_BYTES:,} bytes in three fields; batch {table.BATCH}; "
    "shuffled; warm. Opening ends with the first row read, from a cache of smaller rows.",
    "nothing",
    lambda data: data,
    ours.prepare,
    [
        Contender(RAW, ours.load),
        Contender(STOCK, peers.by_row, peers.SETTINGS, peer=True),
        Contender(BY_BATCH, peers.by_batch, peers.SETTINGS, peer=True),
        Contender(OPENING, ours.open_many),
    ],
    [
        Target(RAW, baseline=STOCK, at_least=10),
        Target(RAW, baseline=BY_BATCH),
        Target(OPENING, "open_ms", at_most=50),
        Target(OPENING, "rss_growth_mb", at_most=50),
    ],
)
