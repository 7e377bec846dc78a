"""TIFF pictures against Pillow, and rasters against rasterio."""

import io
import json
import struct

import numpy as np
import pytest
import rasterio
import tifffile
from compiling import (
    column,
    compile_files,
    difference,
    encode,
    noise,
    pillow_pixels,
    real_data,
    run,
    run_json,
    unlike_pillow,
    waves,
    write_files,
)
from image_files import geotiff, raster
from PIL import Image

import dlcache

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def plain_tiff(pixels, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, pixels, **options)
    return out.getvalue()


def rasterio_pixels(content):
    with rasterio.MemoryFile(content) as file, file.open() as scene:
        return scene.read().transpose(1, 2, 0)


def with_tag(content, tag, value):
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        at = file.pages[0].tags[tag].offset
    return content[: at + 2] + struct.pack("<HII", 4, 1, value) + content[at + 12 :]


@pytest.mark.parametrize(
    ("dtype", "bands"),
    [("uint8", 5), ("uint16", 1), ("int16", 2), ("float32", 13), ("uint16", 600)],
)
def test_every_layout_of_a_raster_keeps_its_samples(tmp_path, dtype, bands):
    pixels = raster(bands, dtype)
    tiles = {"tiled": True, "blockxsize": 32, "blockysize": 16}
    layouts = [
        {},
        {"blockysize": 5, "compress": "lzw", "predictor": 2, "interleave": "band"},
        {"compress": "deflate", "predictor": 3 if dtype == "float32" else 2, **tiles},
        {"compress": "packbits", "interleave": "band", "bigtiff": "yes", **tiles},
        {"compress": "zstd", "endianness": "big"},
    ]
    files = {f"{i}.tif": geotiff(pixels, **layout) for i, layout in enumerate(layouts)}
    stored = compile_files(tmp_path, files, codec="zstd")
    for name in files:
        np.testing.assert_array_equal(stored[name], pixels, strict=True, err_msg=name)


def test_odd_rasters_equal_rasterios(tmp_path):
    holes = raster(1)
    holes[:32] = 7
    options = {"sparse_ok": True, "tiled": True, "blockxsize": 16, "blockysize": 16}
    files = {
        "sparse.tif": geotiff(holes, nodata=7, **options),
        "12-bit.tif": geotiff(raster(1) >> 4, nbits=12),
        "1-bit.tif": geotiff(raster(1, "uint8") & 1, nbits=1),
        "half.tif": geotiff(raster(1, "float32"), nbits=16),
        **{
            f"{t}.tif": geotiff(raster(1, t))
            for t in ("int8", "int32", "uint32", "int64", "float64")
        },
    }
    stored = compile_files(tmp_path, files, dtype="float32", nodata=7)
    for name, content in files.items():
        expected = rasterio_pixels(content).astype(np.float32)
        np.testing.assert_array_equal(stored[name], expected, strict=True, err_msg=name)


def test_real_rasters_equal_rasterios(tmp_path):
    paths = sorted(real_data("rasters").rglob("*.tif"))
    assert paths
    for path in paths:
        content = path.read_bytes()
        stored = compile_files(tmp_path, {"a.tif": content}, channels="all")["a.tif"]
        with rasterio.open(path) as scene:
            # rasterio's wheels have IJG's libjpeg, which upsamples colour in another way.
            jpeg = scene.profile.get("compress") == "jpeg"
            expected = pillow_pixels(content) if jpeg else rasterio_pixels(content)
            np.testing.assert_array_equal(stored, expected, strict=True, err_msg=path)
            assert dlcache.Dataset(tmp_path / "cache").metadata.get("nodata") == scene.nodata


def test_pictures_equal_pillows(tmp_path):
    files = {
        f"{mode}-{compression}.tif": encode(noise(mode=mode), "TIFF", compression=compression)
        for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")
        for compression in ("raw", "tiff_lzw")
    }
    files |= {f"{n}.tif": encode(noise(), "TIFF", orientation=n) for n in range(1, 9)}
    files["fax.tif"] = encode(noise(mode="1"), "TIFF", compression="group4")
    files["jpeg.tif"] = encode(waves(40, 30), "TIFF", compression="jpeg")
    files["ycbcr.tif"] = encode(noise(mode="YCbCr"), "TIFF", compression="tiff_lzw")
    files["negative.tif"] = plain_tiff(np.array(noise(mode="L")), photometric="miniswhite")
    files["multiplied.tif"] = plain_tiff(np.array(noise(mode="RGBA")), extrasamples=["assocalpha"])
    files["tiff.jpg"] = encode(noise(), "TIFF")
    assert unlike_pillow(compile_files(tmp_path, files | {"a.png": encode(noise())}), files) == []


def test_subsampled_jpeg_tiles_are_decoded(tmp_path):
    options = {"compress": "jpeg", "photometric": "ycbcr", "tiled": True}
    content = geotiff(np.array(waves(300, 270)), **options)
    stored = compile_files(tmp_path, {"a.tif": content})["a.tif"]
    assert difference(stored, pillow_pixels(content)).max() == 0


@pytest.mark.parametrize(
    ("declared", "options", "kept"),
    [
        ("unspecified", {}, [0, 1, 2, 3]),
        ("unspecified", {"channels": "rgb"}, [0, 1, 2]),
        ("unassalpha", {}, [0, 1, 2]),
        ("unassalpha", {"channels": "all"}, [0, 1, 2, 3]),
        ("unassalpha", {"bands": [4, 1, 1]}, [3, 0, 0]),
        ("unassalpha", {"bands": [2]}, [1]),
    ],
)
def test_only_a_declared_alpha_is_dropped_unasked(tmp_path, declared, options, kept):
    pixels = raster(4)
    kind = {"photometric": "rgb", "extrasamples": [declared]}
    files = {
        "pixels.tif": plain_tiff(pixels, **kind),
        "planes.tif": plain_tiff(pixels.transpose(2, 0, 1), planarconfig="separate", **kind),
    }
    stored = compile_files(tmp_path, files, **options)
    np.testing.assert_equal(stored, dict.fromkeys(files, pixels[..., kept]))


def test_bands_are_picked_from_other_formats_too(tmp_path):
    stored = compile_files(tmp_path, {"a.png": encode(noise(mode="RGBA"))}, bands=(4, 2))
    np.testing.assert_array_equal(stored["a.png"], np.array(noise(mode="RGBA"))[..., [3, 1]])


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("uint16", 0), ("int16", -9999), ("float32", -0.5), ("float32", "nan")]
)
def test_nodata_is_recorded_and_its_pixels_stay(tmp_path, dtype, nodata):
    pixels = raster(2, dtype)
    pixels[3:9, 4] = float(nodata)
    stored = compile_files(tmp_path, {"a.tif": geotiff(pixels, nodata=float(nodata))})
    np.testing.assert_array_equal(stored["a.tif"], pixels)
    assert dlcache.Dataset(tmp_path / "cache").metadata == {"nodata": nodata}


@pytest.mark.parametrize("chosen", [-1, "nan"])
def test_nodata_rewrites_each_files_own(tmp_path, chosen):
    pixels = raster(2, "float32")
    pixels[0], pixels[1, :, 0] = -9999, np.nan
    owns = {"a.tif": -9999, "b.tif": np.nan, "c.tif": None}
    files = {name: geotiff(pixels, nodata=own) for name, own in owns.items()}
    stored = compile_files(tmp_path, files, nodata=chosen)
    marked = {"a.tif": pixels == -9999, "b.tif": np.isnan(pixels), "c.tif": False}
    np.testing.assert_equal(
        stored, {k: np.where(v, float(chosen), pixels) for k, v in marked.items()}
    )
    assert dlcache.Dataset(tmp_path / "cache").metadata == {"nodata": chosen}


def test_parts_that_disagree_on_nodata_are_not_merged(source, cache):
    for part in (0, 1):
        write_files(source, {f"{n}.tif": geotiff(raster(), nodata=part) for n in (0, 1)})
        dlcache.build(source, cache, part=(part, 2))
    with pytest.raises(dlcache.Error, match="nodata value of part 1/2 is 1"):
        dlcache.merge(cache)


@pytest.mark.parametrize("interpolation", ["area", "bilinear", "lanczos"])
def test_a_resize_does_not_blend_nodata(tmp_path, interpolation):
    pixels = np.full((40, 40, 5), 500, np.int16)
    pixels[np.triu_indices(40)] = -9999
    files = {"a.tif": geotiff(pixels, nodata=-9999)}
    stored = compile_files(tmp_path, files, short_side=13, interpolation=interpolation)["a.tif"]
    under = (2 * np.arange(13) + 1) * 40 // 26
    np.testing.assert_array_equal(stored, pixels[under][:, under])


def test_a_resize_averages_any_number_of_bands(tmp_path):
    pixels = raster(7, "int16", 8, 12)
    stored = compile_files(tmp_path, {"a.tif": geotiff(pixels, nodata=-32768)}, short_side=4)
    assert difference(stored["a.tif"], pixels.reshape(4, 2, 6, 2, 7).mean((1, 3))).max() <= 0.5


@pytest.mark.parametrize(
    ("odd", "option"),
    [({"dtype": "float32"}, "--dtype float32"), ({"bands": 5}, "--bands"), ({}, "--nodata")],
)
def test_a_mixed_set_is_refused_with_two_files_and_the_option(source, cache, odd, option):
    write_files(
        source, {"first.tif": geotiff(raster(), nodata=0), "odd.tif": geotiff(raster(**odd))}
    )
    result = run("build", source, cache)
    assert result.returncode == 1
    assert all(word in result.stderr for word in ("first.tif", "odd.tif", option))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--bands 1,6", 1, "has 5 bands, but --bands asks for band 6"),
        ("--bands 0", 2, "from 1"),
        ("--bands 1,", 2, "--bands"),
        ("--bands 1 --channels all", 2, "excludes"),
        ("--channels rgb", 1, "Select the bands to keep with --bands"),
        ("--dtype uint8", 1, "it is int16"),
        ("--nodata 40000", 1, "cannot represent --nodata 40000"),
        ("--nodata none", 2, "a number or nan"),
        ("--tile 8", 2, "from 16 to 4096"),
    ],
)
def test_an_option_that_does_not_fit_says_so(source, cache, options, status, words):
    write_files(source, {"a.tif": geotiff(raster(5, "int16"))})
    result = run("build", source, cache, *options.split())
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr


def test_bad_files_are_named_and_libtiff_prints_nothing(source, cache):
    pixels = raster(3, "uint8")
    good = plain_tiff(pixels, compression="zlib", rowsperstrip=8)
    jpeg = geotiff(np.array(waves(64, 64)), compress="jpeg")
    bad = {
        "cut.tif": (good[:-100], "cannot be decoded"),
        "header.tif": (good[:12], "cannot be decoded"),
        "flipped.tif": (good[:-500] + bytes(9) + good[-491:], "cannot be decoded"),
        "jpeg.tif": (jpeg[:-200] + b"\xff\xd9" + jpeg[-198:], "cannot be decoded"),
        "taller.tif": (with_tag(good, "ImageLength", 4000), "too few strips"),
        "wide.tif": (with_tag(good, "ImageWidth", 2**30), "declares"),
        "tile.tif": (
            with_tag(plain_tiff(pixels, tile=(48, 48)), "TileLength", 2**28),
            "smaller tiles",
        ),
        "codec.tif": (with_tag(good, "Compression", 12345), "cannot be decoded"),
        "pages.tif": (plain_tiff(np.zeros((5, 8, 8), np.uint8)), "several pages"),
        "camera.nef": (plain_tiff(pixels, subfiletype=1), "preview"),
        "double.tif": (geotiff(raster(3, "float64")), "--dtype float32"),
        "complex.tif": (plain_tiff(np.zeros((8, 8), np.complex64)), "cannot read"),
    }
    write_files(source, {name: case[0] for name, case in bad.items()} | {"z.tif": geotiff(pixels)})
    result = run("build", source, cache, "--on-error", "skip", "--quiet", "--json")
    assert (result.returncode, result.stderr) == (0, "")
    skipped = json.loads((cache / "manifest.json").read_text())["build"]["skipped"]
    reasons = {file["key"]: file["reason"] for file in skipped}
    assert {
        k: reasons.get(k) for k, (_, words) in bad.items() if words not in reasons.get(k, "")
    } == {}


def test_sidecars_and_overviews_are_no_samples(source, cache):
    write_files(source, {"a.tif": geotiff(raster()), "a.tfw": b"1\n", "a.tif.aux.xml": b"<PAM/>"})
    with rasterio.open(source / "a.tif", "r+") as scene:
        scene.build_overviews([2, 4])
    write_files(source, {"a.tif.ovr": geotiff(raster()), "a.tif.msk": geotiff(raster(1, "uint8"))})
    dlcache.build(source, cache)
    np.testing.assert_equal(column(cache), {"a.tif": raster()})


@pytest.mark.parametrize(
    ("dtype", "value", "stored"),
    [("uint8", 255, "uint8"), ("int16", -1, "int16"), ("float64", 70000, "int32")],
)
def test_a_tiff_mask_keeps_its_values(source, cache, dtype, value, stored):
    mask = (raster(1, "uint8")[..., 0] % 3).astype(dtype)
    mask[5] = value
    palette = Image.fromarray(raster(1, "uint8")[..., 0] % 3)
    palette.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    files = {"masks/a.tif": geotiff(mask, nodata=0), "masks/b.tif": encode(palette, "TIFF")}
    write_files(source, files | {f"images/{name}.tif": geotiff(raster()) for name in "ab"})
    dlcache.build(source, cache, tile=16)
    first, second = column(cache, "mask").values()
    np.testing.assert_array_equal(first, mask.astype(stored), strict=True)
    np.testing.assert_array_equal(second, np.array(palette))
    assert dlcache.Dataset(cache).fields["mask"].tile == 16
    assert run("info", cache).returncode == 0


def test_a_mask_that_does_not_fit_is_named(source, cache):
    masks = {
        "small": (geotiff(raster(1, "uint8", 36)), "it is 45x36, but its image is 45x37"),
        "fraction": (geotiff(np.full((37, 45), 0.5)), "it contains the value 0.5"),
        "lossy": (geotiff(raster(1, "uint8"), compress="jpeg"), "it uses JPEG"),
        "colours": (geotiff(raster(3, "uint8")), "it is colour-coded"),
    }
    for name, (content, _) in masks.items():
        write_files(source, {f"images/{name}.tif": geotiff(raster()), f"masks/{name}.tif": content})
    error = run_json("build", source, cache, status=1)["error"]
    assert [n for n, (_, words) in masks.items() if f'masks/{n}.tif": {words}' not in error] == []


def test_a_colour_table_reads_a_tiff_mask(source, cache, tmp_path):
    classes = raster(1, "uint8")[..., 0] % 2
    colours = np.array([[0, 0, 255], [255, 255, 0]], np.uint8)[classes]
    write_files(source, {"images/a.tif": geotiff(raster()), "masks/a.tif": geotiff(colours)})
    (tmp_path / "colours.csv").write_text("name,r,g,b\nroof,0,0,255\ncar,255,255,0\n")
    dlcache.build(source, cache, mask_colors=tmp_path / "colours.csv")
    np.testing.assert_array_equal(dlcache.Dataset(cache)[0]["mask"], classes)
