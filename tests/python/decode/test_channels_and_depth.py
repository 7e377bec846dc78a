"""--channels and --dtype."""

import numpy as np
import pytest
from compiling import (
    compile_files,
    difference,
    encode,
    noise,
    pillow_pixels,
    png16,
    run,
    unlike_pillow,
    write_files,
)


def deep_noise(channels):
    return np.random.default_rng(0).integers(0, 2**16, (8, 12, channels), np.uint16)


@pytest.mark.parametrize(
    ("mode", "formats"),
    [("L", "PNG JPEG"), ("LA", "PNG"), ("RGB", "PNG JPEG WEBP BMP"), ("RGBA", "PNG WEBP")],
)
def test_all_keeps_the_channels_of_the_files(tmp_path, mode, formats):
    files = {f"a.{format}": encode(noise(mode=mode), format) for format in formats.split()}
    assert unlike_pillow(compile_files(tmp_path, files, channels="all"), files, mode) == []


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("codec", ["raw", "zstd"])
def test_a_sixteen_bit_png_keeps_every_bit_and_band(tmp_path, channels, codec):
    pixels = deep_noise(channels)
    stored = compile_files(tmp_path, {"a.png": png16(pixels)}, channels="all", codec=codec)
    np.testing.assert_array_equal(stored["a.png"], pixels, strict=True)


def test_by_default_a_sixteen_bit_png_loses_only_its_alpha(tmp_path):
    stored = compile_files(tmp_path, {f"{n}.png": png16(deep_noise(n)) for n in (1, 2, 3, 4)})
    for channels in (1, 2, 3, 4):
        bands = [0, 0, 0] if channels < 3 else [0, 1, 2]
        np.testing.assert_array_equal(stored[f"{channels}.png"], deep_noise(channels)[..., bands])


def test_sixteen_bit_colour_turns_grey_without_overflow(tmp_path):
    pixels = deep_noise(3)
    pixels[0, 0] = 65535
    stored = compile_files(tmp_path, {"a.png": png16(pixels)}, channels="gray")["a.png"]
    assert difference(stored[..., 0], pixels @ [0.299, 0.587, 0.114]).max() <= 1


def test_a_resize_keeps_sixteen_bits(tmp_path):
    pixels = deep_noise(3)
    stored = compile_files(tmp_path, {"a.png": png16(pixels)}, short_side=4)["a.png"]
    assert difference(stored, pixels.reshape(4, 2, 6, 2, 3).mean((1, 3))).max() <= 0.5


def test_uint8_keeps_the_high_byte(tmp_path):
    ramp = np.arange(2**16, dtype=np.uint16).reshape(256, 256, 1).repeat(3, 2)
    files = {"deep.png": png16(ramp), "plain.png": encode(noise())}
    assert unlike_pillow(compile_files(tmp_path, files, dtype="uint8"), files) == []


def test_uint16_stretches_eight_bits_over_the_whole_range(tmp_path):
    files = {"deep.png": png16(deep_noise(3)), "plain.png": encode(noise())}
    stored = compile_files(tmp_path, files, dtype=np.uint16)
    np.testing.assert_array_equal(stored["deep.png"], deep_noise(3))
    np.testing.assert_array_equal(
        stored["plain.png"], pillow_pixels(files["plain.png"]).astype(np.uint16) * 257
    )


@pytest.mark.parametrize(
    ("odd", "option"),
    [(png16(deep_noise(3)), "--dtype"), (encode(noise(mode="RGBA")), "--channels")],
    ids=["depth", "bands"],
)
@pytest.mark.parametrize("flag", ["--on-error=skip", "--dry-run"])
def test_a_mixed_set_is_refused_with_two_files_and_the_option(source, cache, odd, option, flag):
    write_files(source, {"first.png": encode(noise()), "odd.png": odd})
    result = run("build", source, cache, "--channels", "all", flag)
    assert result.returncode == 1
    assert all(word in result.stderr for word in ("first.png", "odd.png", option))
    assert not cache.exists()
