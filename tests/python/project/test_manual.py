"""The manual's examples run as they are written, and its links lead somewhere.

Those that install or build are run by tests/install, and the trainers' are checked by
tests/integrations/support/trainer_pages.py.
"""

import json
import os
import pathlib
import re
import subprocess
import sys

import datasets
import numpy as np
import pytest
import rasterio
import torch
import yaml
from archiving import contents, pack
from PIL import Image
from programs import ROOT
from samples import noise
from videos import write_video

import dlcache
from dlcache import transforms as T
from dlcache._command import EXECUTABLE
from dlcache.torch import DataLoader

PAGES = [
    ROOT / "README.md",
    *sorted(set(ROOT.glob("docs/**/*.md")) - set(ROOT.glob("docs/trainers/*"))),
]
RUNNABLE = re.compile(r"^```(python|sh|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OUR_COMMAND = re.compile(r"^(\w+=\$\()?dlcache |^python examples/")
# What stands in for a cluster's storage, a GPU and patience.
STAND_INS = {"/shared/": "", "s3://": "file://", "dlcache bench ": "dlcache bench --seconds 0.02 "}
STAND_INS |= {} if torch.cuda.is_available() else {'"cuda"': '"cpu"'}
# A job array runs this line for each of its tasks.
TASK = "$SLURM_ARRAY_TASK_ID"


def write_sources():
    rng = np.random.default_rng(0)

    def save(name, channels=3):
        pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
        pixels = noise(rng, (420, 560, 3)) if "DAVIS" in name else noise(rng, (24, 32, 3))
        Image.fromarray(pixels if channels == 3 else pixels[..., 0] % 3).save(name)

    for number in range(8):
        save(f"photos/{'cat' if number < 4 else 'dog'}/{number}.jpg")
        save(f"DAVIS/JPEGImages/480p/bear/{number}.jpg")
        save(f"DAVIS/Annotations/480p/bear/{number}.png", channels=1)
    save("rooms/rgb/a.jpg")
    save("rooms/depth/a.png", channels=1)
    for split, name in [("train", "0001"), ("valid", "0801")]:
        small = f"DIV2K/DIV2K_{split}_LR_bicubic/X4/{name}x4.png"
        save(small)
        pathlib.Path(f"DIV2K/DIV2K_{split}_HR").mkdir()
        Image.open(small).resize((128, 96)).save(f"DIV2K/DIV2K_{split}_HR/{name}.png")
    save("pets/images/a.jpg")
    pathlib.Path("pets/labels").mkdir()
    pathlib.Path("pets/labels/a.txt").write_text("0 0.5 0.5 0.5 0.5")
    pathlib.Path("pets/data.yaml").write_text("train: images\nnames: [cat]")
    coco = {
        "images": [{"id": 1, "file_name": "cat/0.jpg", "width": 32, "height": 24}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [2, 2, 9, 9]}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    pathlib.Path("instances_val.json").write_text(json.dumps(coco))
    for folder, bands in [("images", 4), ("masks", 1)]:
        pathlib.Path("scenes", folder).mkdir(parents=True)
        with rasterio.open(
            f"scenes/{folder}/a.tif", "w", "GTiff", 300, 280, bands, dtype="uint16"
        ) as out:
            out.write(rng.integers(1, 9, (bands, 280, 300), np.uint16))
    with rasterio.open("mosaic.vrt", "w", "GTiff", 30, 20, 3, dtype="uint16") as out:
        out.write(np.ones((3, 20, 30), np.uint16))
    np.savez_compressed("train.npz", signals=np.ones((4, 9)), labels_int=np.arange(4))


def write_exports():
    """The datasets that the pages on each layout compile."""
    image = '<image name="a.jpg"><box label="stop" xtl="1" ytl="1" xbr="9" ybr="9"/></image>'
    corners = "<xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    coco = pathlib.Path("instances_val.json").read_text()
    shape = {"label": "cat", "points": [[1, 1], [9, 9]], "shape_type": "rectangle"}
    texts = {
        "birds/boxes/a.txt": "0 0.5 0.5 0.5 0.5",
        "coco/annotations/instances_val2017.json": coco,
        "coco/annotations/person_keypoints_val2017.json": coco,
        "VOCdevkit/VOC2012/Annotations/a.xml": (
            f"<annotation><object><name>cat</name><bndbox>{corners}</bndbox></object></annotation>"
        ),
        "cvat-export/annotations.xml": f"<annotations>{image}</annotations>",
        "pond/json/a.json": json.dumps({"shapes": [shape], "imagePath": "a.jpg"}),
        "fish/fish.csv": "id,label\na1,cod",
        "leaves/train.csv": "photo,label,age\na.jpg,rust,3",
    }
    photos = ["birds/shots/a.jpg", "coco/val2017/cat/0.jpg", "VOCdevkit/VOC2012/JPEGImages/a.jpg"]
    photos += ["cvat-export/images/a.jpg", "pond/shots/a.jpg", "fish/shots/a1_small.jpg"]
    photos += ["leaves/photos/a.jpg", "roads/images/a.jpg", "scans/raw/a_t1.tif"]
    photos += ["DRIVE/training/images/21_training.tif", "city/leftImg8bit/a.png"]
    masks = ["roads/masks/a.png", "scans/drawn/lesion-a.png", "city/gtFine/a_labelTrainIds.png"]
    masks += ["DRIVE/training/1st_manual/21_manual1.gif"]
    for name in [*texts, *photos, *masks]:
        path = pathlib.Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in texts:
            path.write_text(texts[name])
        elif name in photos:
            Image.open("pets/images/a.jpg").save(path)
        else:
            Image.fromarray(np.pad(np.full((8, 16), 255, np.uint8), 8)).save(path)


def write_containers():
    """The archives, Parquet files and videos that their pages compile."""
    pack(pathlib.Path("photos.zip"), contents(pathlib.Path("photos")))
    photo = pathlib.Path("photos/cat/0.jpg").read_bytes()
    for number in range(3):
        pack(pathlib.Path(f"shards/train-00{number}.tar"), {"a.jpg": photo, "a.cls": b"1"})
    pathlib.Path("beans").mkdir()
    rows = datasets.Dataset.from_dict({"image": [{"bytes": photo}], "label": [1]})
    rows.cast_column("image", datasets.Image()).to_parquet("beans/train.parquet")
    write_video(pathlib.Path("videos/a.mp4"))


def readers_own():
    """What the examples take the reader to have: caches, a loader, a model and some arrays."""
    for source, name in [("photos", "photos"), ("pets", "coco"), ("scenes", "scenes")]:
        dlcache.build(source, f"{name}.dlcache", quiet=True)
    dlcache.build("DAVIS", "davis.dlcache", format="frames", quiet=True)
    data, steps = dlcache.Dataset("photos.dlcache"), [T.Resize((8, 8)), T.ToDtype("float32")]
    loader = DataLoader(data, 4, transforms=steps)
    pathlib.Path("loader.json").write_text(json.dumps(loader.config() | {"fields": None}))
    image = np.zeros((8, 8, 3), np.uint8)
    modules = {name: getattr(dlcache, name) for name in ("fields", "presets", "samplers", "views")}
    return modules | {
        "datasets": datasets,
        "dlcache": dlcache,
        "T": T,
        "DataLoader": DataLoader,
        "np": np,
        "os": os,
        "rasterio": rasterio,
        "torch": torch,
        "data": data,
        "val_data": data,
        "steps": steps,
        "loader": loader,
        "model": torch.nn.Identity(),
        "criterion": lambda scores, labels: scores.sum(),
        "epochs": 2,
        "path": "checkpoint.pt",
        "cache": "parts.dlcache",
        "rank": 0,
        "world_size": 1,
        "stitched": torch.zeros(1, 3, 280, 300),
        "signal": np.ones((2, 540)),
        "signals": np.ones((2, 2, 540)),
        "labels": [0, 1],
        "list_of_arrays": [[1], [2, 3]],
        "values": [1, 2, 3],
        "offsets": [0, 1, 3],
        "names": ["a", "b"],
        "image": image,
        "mask": image[..., 0],
        "sequences": [([image] * 9, np.ones((9, 5, 3)), np.ones((9, 5), bool))],
    }


def run_commands(text):
    for line in filter(OUR_COMMAND.search, text.splitlines()):
        line = line.replace("python examples/", f"python {ROOT}/examples/")
        for task in range(8 if TASK in line else 1):
            subprocess.run(["sh", "-ec", line.replace(TASK, str(task))], check=True, timeout=60)


def examples_of(page):
    blocks = RUNNABLE.findall(page.read_text())
    return [
        (language, text)
        for language, text in blocks
        if language != "sh" or any(map(OUR_COMMAND.search, text.splitlines()))
    ]


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_their_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "PATH", f"{EXECUTABLE.parent}:{os.path.dirname(sys.executable)}", prepend=":"
    )
    lone_rank = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 0, "RANK": 0, "WORLD_SIZE": 1}
    settings = {"GLOO_SOCKET_IFNAME": "lo", "TMPDIR": tmp_path, "DLCACHE_DIR": tmp_path / "caches"}
    for name, value in (lone_rank | settings).items():
        monkeypatch.setenv(name, str(value))
    write_sources()
    write_exports()
    write_containers()
    names = readers_own()
    try:
        for language, text in examples_of(page):
            for written, run in STAND_INS.items():
                text = text.replace(written, run)
            if language == "sh":
                run_commands(text)
            elif language == "yaml":
                assert dlcache.Loader.from_config(yaml.safe_load(text), names["data"]).peek()
            else:
                exec(compile(text, page, "exec"), names)
    finally:
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
    for loader in (value for value in names.values() if isinstance(value, dlcache.Loader)):
        assert len(loader.peek()) > 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_its_heading():
    broken = []
    for page in [*PAGES, *ROOT.glob("docs/*/*.md"), ROOT / "formats/README.md"]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
