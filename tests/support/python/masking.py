"""Images and masks whose pixels tell which is which, and which sample they are."""

import functools

import numpy as np
from compiling import encode, noise
from labelling import write
from PIL import Image

SIZE = (64, 48)
FORMATS = {"jpg": "JPEG", "png": "PNG", "tif": "TIFF", "gif": "GIF", "pgm": "PPM", "bmp": "BMP"}


def shape(value=1, number=0):
    """A rectangle, whose top is at the row `number`."""
    values = np.zeros(SIZE[::-1], np.uint8)
    values[number : number + 20, 10:40] = value
    return values


def saved(values, format="PNG", **options):
    return encode(Image.fromarray(values), format, **options)


def paletted(values, colors, format="PNG", **options):
    image = Image.fromarray(values)
    image.putpalette(np.array(colors, np.uint8).tobytes())
    return encode(image, format, **options)


def painted(values, colors):
    return saved(np.array(colors, np.uint8)[values])


@functools.cache
def photo(extension="png", seed=0):
    return encode(noise(*SIZE, seed=seed), FORMATS[extension])


def photos(*names):
    return {name: photo(name[-3:].lower(), seed) for seed, name in enumerate(names)}


def write_pairs(source, pairs):
    """Gives the nth image a mask whose rectangle starts at row n. Returns each image's n."""
    masks = {
        name: saved(shape(255, number), FORMATS[name[-3:]])
        for number, name in enumerate(pairs.values())
    }
    write(source, photos(*pairs) | masks)
    return {image: number for number, image in enumerate(pairs)}


def tops(samples):
    """The row at which each sample's rectangle starts."""
    return {key: int(sample["mask"].any(1).argmax()) for key, sample in samples.items()}
