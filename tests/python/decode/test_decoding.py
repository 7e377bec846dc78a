"""Without a resize, the stored pixels are Pillow's."""

import struct

import numpy as np
import pytest
from compiling import (
    column,
    compile_files,
    encode,
    noise,
    png_chunk,
    png_of_rows,
    unlike_pillow,
    write_files,
)

import dlcache
from dlcache import presets


def jpeg_files():
    files = {
        f"{mode}-{subsampling}-{progressive}.jpg": encode(
            noise(37, 21, mode), "JPEG", subsampling=subsampling, progressive=progressive
        )
        for mode in ("L", "RGB", "CMYK")
        for subsampling in (0, 1, 2)
        for progressive in (False, True)
    }
    files["restarts.jpg"] = encode(noise(37, 21), "JPEG", restart_marker_blocks=1)
    files["untransformed.jpg"] = encode(noise(), "JPEG", keep_rgb=True)
    inks = bytearray(files["CMYK-0-False.jpg"])
    inks[inks.index(b"Adobe") + 11] = 2  # The colour transform.
    files["ycck.jpg"] = bytes(inks)
    files["arithmetic.jpg"] = bytes.fromhex(
        f"ffd8 ffdb004300{'10' * 64} ffc9000b080008001001011100 ffcc000600101005"
        "ffda0008010100003f00 ff003ea171959b06a09c09 ffd9"
    )
    return files


def png_files():
    files = {f"{m}.png": encode(noise(mode=m)) for m in ("1", "L", "LA", "P", "RGB", "RGBA")}
    rows = np.random.default_rng(0).integers(0, 256, (9, 4), np.uint8)
    for bits in (1, 2, 4):
        files[f"palette{bits}.png"] = encode(noise().quantize(2**bits), bits=bits)
        files[f"grey{bits}.png"] = png_of_rows(rows, 32 // bits, 9, bits, 0)
    files["clear-index.png"] = encode(noise(mode="P"), transparency=3)
    files["clear-colour.png"] = encode(noise(), transparency=noise().getpixel((0, 0)))
    files["animated.png"] = encode(noise(), save_all=True, append_images=[noise(seed=1)])
    return files


def webp_files():
    return {
        f"{mode}-{lossless}-{len(more)}.webp": encode(
            noise(mode=mode), "WEBP", lossless=lossless, save_all=True, append_images=more
        )
        for mode in ("RGB", "RGBA")
        for lossless in (False, True)
        for more in ([], [noise(mode=mode, seed=1)])
    }


def bmp(width, height, bits, pixels, palette=b""):
    start = 54 + len(palette)
    header = struct.pack("<IiiHH16xI4x", 40, width, height, 1, bits, len(palette) // 4)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + header + palette + pixels


def bmp_files():
    files = {f"{m}.bmp": encode(noise(mode=m), "BMP") for m in ("1", "L", "P", "RGB", "RGBA")}
    random = np.random.default_rng(0).bytes
    files["top-down.bmp"] = bmp(4, -3, 24, random(36))
    files["four-bit.bmp"] = bmp(7, 3, 4, random(12), random(64))
    files["unused-palette.bmp"] = bmp(4, 3, 24, random(36), random(1024))
    files["short-palette.bmp"] = bmp(16, 16, 8, bytes(range(256)), random(20))
    files["short-four-bit-palette.bmp"] = bmp(8, 8, 4, random(32), random(20))
    masks = struct.pack("<4I", 0xFF000000, 0xFF0000, 0xFF00, 0xFF)
    header = struct.pack("<I4xIIiiHHI20x", 118, 70, 56, 4, 3, 1, 32, 3)
    files["masks-in-the-header.bmp"] = b"BM" + header + masks + random(48)
    header = struct.pack("<I4xIIiiHHI20x", 114, 66, 40, 4, 3, 1, 32, 3)
    files["masks-after-the-header.bmp"] = b"BM" + header + masks[:12] + random(48)
    words = np.arange(2**16, dtype="<u2").tobytes()
    files["five-bits.bmp"] = bmp(256, 256, 16, words)
    header = struct.pack("<I4xIIiiHHI20x3I", 0, 66, 40, 256, 256, 1, 16, 3, 0xF800, 0x7E0, 0x1F)
    files["six-bits-of-green.bmp"] = b"BM" + header + words
    files["unpadded-last-row.bmp"] = bmp(3, 2, 24, random(21))
    os2 = struct.pack("<I4xIIHHHH", 806, 794, 12, 4, 3, 1, 8)
    files["os2.bmp"] = b"BM" + os2 + random(768) + bytes(range(244, 256))
    return files


@pytest.mark.parametrize("make_files", [jpeg_files, png_files, webp_files, bmp_files])
@pytest.mark.parametrize(("channels", "mode"), [("rgb", "RGB"), ("gray", "L")])
def test_every_mode_is_stored_as_pillow_converts_it(tmp_path, make_files, channels, mode):
    files = make_files()
    assert unlike_pillow(compile_files(tmp_path, files, channels=channels), files, mode) == []


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("size", [(13, 9), (8, 8), (1, 5)])
def test_every_orientation_is_stored_upright(tmp_path, cache, format, size):
    files = {f"{turn}.{format}": encode(noise(*size), format, turn) for turn in range(10)}
    stored = compile_files(tmp_path, files)
    assert unlike_pillow(stored, files) == []
    for name, original_size in column(cache, "original_size").items():
        assert tuple(original_size) == stored[name].shape[:2]


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize(("kind", "layout"), [(3, "H2x"), (4, "I")])
def test_an_orientation_is_read_in_either_byte_order_and_width(tmp_path, order, kind, layout):
    exif = b"II" if order == "<" else b"MM"
    exif += struct.pack(f"{order}HIHHHI{layout}I", 42, 8, 1, 0x0112, kind, 1, 6, 0)
    png = encode(noise())
    files = {
        "a.jpg": encode(noise(), "JPEG", exif=b"Exif\0\0" + exif),
        "after-the-pixels.png": png[:-12] + png_chunk(b"eXIf", exif) + png[-12:],
    }
    stored = compile_files(tmp_path, files)
    assert [image.shape for image in stored.values()] == [(13, 9, 3)] * 2
    assert unlike_pillow(stored, files) == []


def test_damaged_exif_data_leaves_the_image_as_it_is(tmp_path):
    blocks = [b"", b"II", b"II*\0\xff\xff\xff\x7f", b"MM\0*\0\0\0\x08\xff\xff", bytes(40)]
    files = {
        f"{n}.jpg": encode(noise(), "JPEG", exif=b"Exif\0\0" + b) for n, b in enumerate(blocks)
    }
    stored = compile_files(tmp_path, files)
    assert unlike_pillow(stored, dict.fromkeys(files, encode(noise(), "JPEG"))) == []


def test_the_decoder_is_chosen_by_content(tmp_path):
    jpeg = encode(noise(), "JPEG")
    files = dict.fromkeys(["a.JPG", "b.jpeg", "c.JPEG", "d.png", "bare", "e.jpg_large"], jpeg)
    files |= {f"{format}.jpg": encode(noise(), format) for format in ("PNG", "WEBP", "BMP")}
    assert unlike_pillow(compile_files(tmp_path, files), files) == []


def test_an_mpo_gives_its_first_image(tmp_path):
    files = {"a.mpo": encode(noise(), "MPO", save_all=True, append_images=[noise(seed=1)])}
    assert unlike_pillow(compile_files(tmp_path, files), files) == []


@pytest.mark.parametrize("progressive", [False, True])
def test_flaws_that_lose_no_pixels_are_tolerated_in_a_jpeg(tmp_path, progressive):
    jpeg = encode(noise(40, 40), "JPEG", progressive=progressive)
    files = {
        "between-markers.jpg": jpeg.replace(b"\xff\xdb", b"stray\xff\xdb", 1),
        "before-the-end.jpg": jpeg[:-2] + bytes(20) + jpeg[-2:],
        "after-the-end.jpg": jpeg + b"stray\xff\xd8",
        "no-end.jpg": jpeg[:-2],
        "half-an-end.jpg": jpeg[:-1],
    }
    assert unlike_pillow(compile_files(tmp_path, files), dict.fromkeys(files, jpeg)) == []


def test_flaws_that_lose_no_pixels_are_tolerated_in_the_other_formats(tmp_path):
    png = encode(noise())
    files = {
        "no-end.png": png[:-12],
        "bad-profile.png": png[:33] + png_chunk(b"iCCP", b"x\0\0junk") + png[33:],
        "after-the-end.png": png + b"stray",
        "after-the-end.webp": encode(noise(), "WEBP", lossless=True) + b"stray",
        "after-the-end.bmp": encode(noise(), "BMP") + b"stray",
    }
    assert unlike_pillow(compile_files(tmp_path, files), dict.fromkeys(files, png)) == []


@pytest.mark.parametrize("codec", ["raw", "zstd"])
def test_single_pixels_and_slivers_are_stored(tmp_path, codec):
    files = {
        f"{width}x{height}.{format}": encode(noise(width, height), format)
        for width, height in [(1, 1), (1, 5000), (5000, 1)]
        for format in ("JPEG", "PNG", "WEBP", "BMP")
    }
    assert unlike_pillow(compile_files(tmp_path, files, codec=codec), files) == []


@pytest.mark.parametrize("preset", [presets.imagenet, presets.yolo])
@pytest.mark.parametrize("train", [False, True])
def test_images_smaller_than_the_crop_are_loaded(source, cache, preset, train):
    write_files(source, {"data.yaml": b"train: images\nnc: 1"})
    for name, size in {"a": (1, 1), "b": (1, 5000), "c": (5000, 1), "d": (13, 9)}.items():
        files = {f"images/{name}.png": encode(noise(*size)), f"labels/{name}.txt": b"0 .5 .5 1 1"}
        write_files(source, files)
    dlcache.build(source, cache)
    (batch,) = dlcache.Loader(dlcache.Dataset(cache), 4, transforms=preset(64, train), seed=0)
    assert batch["image"].shape == (4, 3, 64, 64)
    assert np.isfinite(batch["image"]).all()
