"""extras.py PHOTOS BUCKET: uses each extra, and prints how many samples it then loaded, as JSON."""

import functools
import http.server
import json
import pathlib
import sys
import threading

import av
import numpy as np
import pyarrow
import pyarrow.parquet

import dlcache

photos, bucket = pathlib.Path(sys.argv[1]), sys.argv[2]


def count_loaded(cache):
    transforms = [dlcache.transforms.Resize((8, 8))]
    loader = dlcache.Loader(dlcache.Dataset(cache), 5, transforms=transforms)
    return sum(len(batch["image"]) for batch in loader)


images = [path.read_bytes() for path in photos.glob("*/*.png")]
pyarrow.parquet.write_table(pyarrow.table({"image": images}), "photos.parquet")
dlcache.build("photos.parquet", "parquet.dlcache", quiet=True)

with av.open("clip.mp4", "w") as clip:
    stream = clip.add_stream("mpeg4", 25, width=64, height=48)
    for level in range(12):
        frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 20 * level, np.uint8), "rgb24")
        clip.mux(stream.encode(frame))
    clip.mux(stream.encode())
dlcache.build("clip.mp4", "video.dlcache", quiet=True)

dlcache.build(photos, "served/photos.dlcache", quiet=True)
handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
web = f"http://127.0.0.1:{server.server_port}/photos.dlcache"
uploaded = dlcache.stage("served/photos.dlcache", f"{bucket}/photos.dlcache", quiet=True)

caches = {
    "parquet": "parquet.dlcache",
    "video": "video.dlcache",
    "remote": dlcache.stage(web, "from-web", quiet=True),
    "s3": dlcache.stage(uploaded, "from-s3", quiet=True),
}
print(json.dumps({extra: count_loaded(cache) for extra, cache in caches.items()}))
