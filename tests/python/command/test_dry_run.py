"""--dry-run."""

import numpy as np
import pytest
from compiling import encode, noise, run, waves, write_files, write_links

import dlcache


@pytest.mark.parametrize(("count", "smallest", "largest"), [(400, 40, 120), (30, 40, 300)])
def test_the_estimates_are_near_the_real_sizes(tmp_path, source, count, smallest, largest):
    sizes = np.random.default_rng(0).integers(smallest, largest, (count, 2))
    write_files(source, {f"{n % 2}/{n}.bmp": encode(waves(*s), "BMP") for n, s in enumerate(sizes)})
    report = dlcache.build(source, tmp_path / "cache", dry_run=True)
    assert (report["samples"], report["sampled"]) == (count, min(count, 128))
    for codec, estimate in report["codecs"].items():
        real = dlcache.build(source, tmp_path / codec, codec=codec)["bytes"]
        assert estimate["bytes"] == pytest.approx(real, rel=0.1)
        assert estimate["margin_bytes"] < 0.1 * real


def test_the_estimate_counts_the_index_of_tiny_images(source, cache):
    write_links(source, encode(noise(8, 8)), 2000)
    estimate = dlcache.build(source, cache, dry_run=True)["codecs"]["raw"]["bytes"]
    assert estimate == pytest.approx(dlcache.build(source, cache)["bytes"], rel=0.25)


def test_a_dry_run_says_what_fits_and_writes_nothing(source, cache):
    result = run("build", write_files(source, ["a.png"]), cache, "--dry-run")
    heading, *rows = (line.split() for line in result.stdout.splitlines()[:5])
    assert " ".join(heading) == "codec size time fits disk fits RAM"
    assert [(row[0], *row[-2:]) for row in rows] == [
        ("raw", "yes", "yes"),
        ("packed", "yes", "yes"),
        ("zstd", "yes", "yes"),
        ("jpeg", "yes", "yes"),
    ]
    assert not cache.exists()


def test_a_dry_run_names_the_unreadable_files_in_its_sample(source, cache):
    write_files(source, {"a.png": encode(noise()), "b.png": b""})
    assert (
        'Cannot read "b.png": the file is empty' in run("build", source, cache, "--dry-run").stdout
    )


def test_a_dry_run_that_can_read_nothing_gives_no_estimate(source, cache):
    write_files(source, {"a.png": b""})
    with pytest.raises(dlcache.Error, match=r'"a\.png": the file is empty'):
        dlcache.build(source, cache, dry_run=True)
