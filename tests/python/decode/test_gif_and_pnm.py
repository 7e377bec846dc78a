"""GIF and PNM files are stored with Pillow's pixels."""

import io
import itertools
import struct

import numpy as np
import pytest
from compiling import column, compile_files, encode, noise, unlike_pillow, write_files
from PIL import Image

import dlcache


def gif(indices, screen=None, at=(0, 0), common=b"", local=b"", clear=None, before=b""):
    """For the kinds that Pillow does not write. A palette has 4 colours."""
    height, width = indices.shape
    out = b"GIF89a" + struct.pack("<HHB2x", *(screen or (width, height)), 0x81 if common else 0)
    out += common + before + (b"" if clear is None else b"!\xf9\4\1\0\0%c\0" % clear)
    out += b"," + struct.pack("<4HB", *at, width, height, 0x81 if local else 0) + local
    # Codes of 8 bits stay that long if each pixel follows the code that clears the table.
    return out + b"\7" + b"".join(b"\2\x80%c" % index for index in indices.flat) + b"\1\x81\0;"


def gif_files():
    rng = np.random.default_rng(0)
    indices, one, two = rng.integers(0, 4, (5, 7)), rng.bytes(12), rng.bytes(12)
    files = {f"{mode}.gif": encode(noise(mode=mode), "GIF") for mode in ("1", "L", "P", "RGB")}
    for height, interlace in itertools.product((16, 17, 23), (False, True)):
        files[f"{height}-{interlace}.gif"] = encode(noise(20, height), "GIF", interlace=interlace)
    return files | {
        "named.jpg": encode(noise(), "GIF"),
        "moving.gif": encode(noise(), "GIF", save_all=True, append_images=[noise(seed=1)], loop=0),
        "comment.gif": encode(noise(), "GIF", comment="long" * 200),
        "clear.gif": gif(indices, common=one, clear=2),
        "local.gif": gif(indices, common=one, local=two),
        "only-local.gif": gif(indices, local=two),
        "no-palette.gif": gif(indices),
        "short-palette.gif": gif(indices + 2, common=one),
        "short-greys.gif": gif(indices + 2, common=bytes(np.arange(12, dtype="u1") // 3)),
        "inset.gif": gif(indices, (12, 9), (3, 2), one),
        "inset-clear.gif": gif(indices, (12, 9), (3, 2), one, clear=1),
        "past-the-screen.gif": gif(indices, (4, 4), (1, 2), one),
        "stray-bytes.gif": gif(indices, common=one, before=b"\0\0"),
        "no-trailer.gif": gif(indices, common=one)[:-1],
    }


def pnm(kind, levels, maximum):
    height, width = levels.shape[:2]
    header = f"P{kind}\n# {'made by a test ' * 9}\n{width} {height}\n{maximum}\n".encode()
    if kind < 4:
        return header + " ".join(map(str, levels.flat)).encode() + b"\n"
    return header + levels.astype(">u2" if maximum > 255 else "u1").tobytes()


def every_level(maximum, channels):
    levels = np.arange(maximum + 1)[:: 1 + maximum // 5000]
    return np.dstack([np.roll(levels, channel)[None] for channel in range(channels)])


def pnm_files():
    files = {f"{mode}.pnm": encode(noise(mode=mode), "PPM") for mode in ("1", "L", "RGB")}
    for kind, maximum in itertools.product((2, 3, 5, 6), (1, 2, 6, 100, 254, 255)):
        levels = every_level(maximum, 1 if kind % 3 else 3)
        files[f"{kind}-{maximum}.ppm"] = pnm(kind, levels, maximum)
    return files | {
        "plain.pbm": b"P1\r\n3\t2 # size\r\n011\r\n0 # between pixels\r\n1 0",
        "spaces-as-pixels.pgm": b"P5 4 1 255\n\n #\r",
        "too-bright.pgm": b"P5 2 1 100 \x32\xff",
        "two-images.pgm": b"P5 1 1 255 aP5 1 1 255 b",
        "no-extension": pnm(3, every_level(255, 3), 255),
        "raw.001": encode(noise(), "PPM"),
    }


@pytest.mark.parametrize("make_files", [gif_files, pnm_files])
@pytest.mark.parametrize(("channels", "mode"), [("rgb", "RGB"), ("gray", "L")])
def test_every_kind_is_stored_as_pillow_converts_it(tmp_path, make_files, channels, mode):
    files = make_files()
    stored = compile_files(tmp_path, files, channels=channels, format="images")
    assert unlike_pillow(stored, files, mode) == []


def test_all_channels_keep_the_transparency_of_a_gif(tmp_path):
    files = {name: content for name, content in gif_files().items() if "clear" in name}
    stored = compile_files(tmp_path, files, channels="all", format="images")
    assert unlike_pillow(stored, files, "RGBA") == []


@pytest.mark.parametrize("maximum", [256, 1023, 4095, 65535])
def test_a_deep_pnm_keeps_sixteen_bits_in_grey_and_in_colour(tmp_path, maximum):
    levels = every_level(maximum, 3)
    files = {f"{k}.pnm": pnm(k, levels[..., : 1 if k % 3 else 3], maximum) for k in (2, 3, 5, 6)}
    stored = compile_files(tmp_path, files, format="images")
    planes = [Image.open(io.BytesIO(pnm(5, levels[..., c], maximum))) for c in range(3)]
    for kind in 2, 3, 5, 6:
        expected = np.dstack(3 * planes[:1] if kind % 3 else planes).astype("uint16")
        np.testing.assert_array_equal(stored[f"{kind}.pnm"], expected, strict=True)


def test_a_windows_line_end_after_the_header_shifts_no_pixel(tmp_path):
    stored = compile_files(tmp_path, {"a.ppm": b"P6\r\n1 1\r\n255\r\n\1\2\3"}, format="images")
    assert stored["a.ppm"].tolist() == [[[1, 2, 3]]]


def test_a_text_that_starts_as_a_pnm_does_is_no_image(source, cache):
    texts = ["P1", "P1: 7.2e+02 0", "P1 was the first patient", "P1 10 20\nP2 11 19", "P2 3 4 5\n"]
    write_files(source, {f"notes{i}": text.encode() for i, text in enumerate(texts)})
    write_files(source, ["a.png"])
    dlcache.build(source, cache, format="images")
    assert list(column(cache)) == ["a.png"]
