"""Rebuilds from archives, shards and Parquet files old enough for their stamps to count."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archiving import pack
from compiling import run
from rebuilding import fresh, mask, published, rebuild, rot, sharded, succeed

IMAGES = sharded(["a", "b"])


def as_zip(source, labels):
    files = {f"{label}/{name}": IMAGES[name] for name, label in zip(IMAGES, labels, strict=True)}
    return pack(source.with_suffix(".zip"), files)


def as_webdataset(source, labels):
    files = {}
    for name, label in zip(IMAGES, labels, strict=True):
        size = (13, 9) if len(IMAGES[name]) < 1000 else (100, 100)
        files |= {
            name: IMAGES[name],
            name[:-3] + "cls": b"%d" % label,
            name[:-3] + "seg.png": mask(0, size),
        }
    return pack(source.with_suffix(".tar"), files)


def as_parquet(source, labels):
    table = pa.table({"image": list(IMAGES.values()), "label": labels, "text": list(IMAGES)})
    pq.write_table(table, source.with_suffix(".parquet"))
    return source.with_suffix(".parquet")


CONTAINERS = [as_zip, as_webdataset, as_parquet]


@pytest.mark.parametrize("write", CONTAINERS)
def test_an_unchanged_container_is_not_decoded_and_new_labels_are_noticed(source, cache, write):
    file = write(source, [0, 1] * 3)
    succeed("build", file, cache)
    work, written = rebuild(file, cache)
    assert (work["unchanged"], work["images_decoded"], written) == (True, 0, [])
    write(source, [0, 1, 1, 1, 0, 1])
    work, written = rebuild(file, cache)
    assert (work["unchanged"], work["images_decoded"], "annotations" in written) == (False, 0, True)


@pytest.mark.parametrize("write", CONTAINERS)
@pytest.mark.parametrize("kind", ["pixels", "annotations"])
def test_damage_is_repaired_from_a_container(source, cache, write, kind):
    file = write(source, [0, 1] * 3)
    succeed("build", file, cache)
    rot(min(cache.glob(f"shards/*.{kind}")), 70)
    assert run("verify", cache).returncode == 1
    succeed("build", file, cache)
    assert (published(cache), run("verify", cache).returncode) == (fresh(file), 0)
