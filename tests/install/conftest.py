import uuid

import boto3
import numpy as np
import pytest
from installing import ROOT, run
from local_s3 import use_local_s3
from moto.server import ThreadedMotoServer
from PIL import Image


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Three classes that differ in colour, in every format that the command reads."""
    folder = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    for channel, name in enumerate(["red", "green", "blue"]):
        (folder / name).mkdir()
        for number, suffix in enumerate(8 * ["jpg", "png", "webp", "tif", "gif"]):
            pixels = rng.integers(0, 160, (60, 80, 3), np.uint8)
            pixels[..., channel] += 60
            Image.fromarray(pixels).save(folder / name / f"{number}.{suffix}")
    return folder


@pytest.fixture
def s3(monkeypatch, tmp_path):
    """Starts an S3 server on loopback for the programs that a test runs. Returns a bucket's URL."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    use_local_s3(monkeypatch, "{}:{}".format(*server.get_host_and_port()), tmp_path)
    bucket = uuid.uuid4().hex
    boto3.Session().client("s3").create_bucket(Bucket=bucket)
    yield f"s3://{bucket}"
    server.stop()


@pytest.fixture
def clone(tmp_path):
    """The last commit, with nothing built."""
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"
