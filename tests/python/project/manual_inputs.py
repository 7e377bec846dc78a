"""The datasets and values that the manual's examples expect their reader to have."""

import json
import pathlib

import datasets
import numpy as np
import rasterio
import torch
from archiving import contents, pack
from PIL import Image
from samples import noise
from videos import write_video

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader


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
        "coco/annotations/person_keypoints_val2017.json": coco,
        "VOCdevkit/VOC2012/Annotations/a.xml": (
            f"<annotation><object><name>cat</name><bndbox>{corners}</bndbox></object></annotation>"
        ),
        "cvat-export/annotations.xml": f"<annotations>{image}</annotations>",
        "pond/json/a.json": json.dumps({"shapes": [shape], "imagePath": "a.jpg"}),
        "fish/fish.csv": "id,label\na1,cod",
        "leaves/train.csv": "photo,label,age\na.jpg,rust,3",
        "mice/config.yaml": "scorer: lab\nbodyparts: [nose]",
        "mice/labeled-data/session1/CollectedData_lab.csv": (
            "scorer,lab,lab\nbodyparts,nose,nose\ncoords,x,y\nimg001.png,4,6"
        ),
    }
    photos = ["birds/shots/a.jpg", "VOCdevkit/VOC2012/JPEGImages/a.jpg"]
    photos += ["cvat-export/images/a.jpg", "pond/shots/a.jpg", "fish/shots/a1_small.jpg"]
    photos += ["leaves/photos/a.jpg", "roads/images/a.jpg", "scans/raw/a_t1.tif"]
    photos += ["DRIVE/training/images/21_training.tif", "city/leftImg8bit/a.png"]
    photos += ["mice/labeled-data/session1/img001.png"]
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


def write_training_sets():
    """The datasets that the guides train on. COCO's ids have gaps, so that a mix-up shows."""
    photo = pathlib.Path("photos/cat/0.jpg").read_bytes()
    names = [f"unlabelled/{number}.jpg" for number in range(4)]
    for split in ("train", "val"):
        names += [f"imagenet/{split}/{kind}/a.jpg" for kind in ("cat", "dog")]
        names += [f"streets/images/{split}/a.jpg", f"coco/{split}2017/cat/0.jpg"]
        pathlib.Path("streets/masks", split).mkdir(parents=True)
        mask = np.pad(np.full((8, 16), 7, np.uint8), 8, constant_values=255)
        Image.fromarray(mask).save(f"streets/masks/{split}/a.png")
        box = {"bbox": [2, 2, 9, 9], "area": 81, "iscrowd": 0}
        coco = {
            "images": [{"id": 42, "file_name": "cat/0.jpg", "width": 32, "height": 24}],
            "annotations": [{"id": 1, "image_id": 42, "category_id": 17} | box],
            "categories": [{"id": 3, "name": "car"}, {"id": 17, "name": "cat"}],
        }
        pathlib.Path(f"coco/annotations/instances_{split}2017.json").write_text(json.dumps(coco))
    for path in map(pathlib.Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(photo)


def tiny_detr():
    """Returns an untrained DETR with COCO's labels, which stands in for a downloaded one."""
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[4] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 4}
    config = transformers.DetrConfig(backbone_config=backbone, num_labels=91, **sizes)
    return transformers.DetrForObjectDetection(config)


def write_caches():
    """The caches that some pages open without compiling them, and a loader's configuration."""
    for source, name in [("photos", "photos"), ("coco", "coco"), ("scenes", "scenes")]:
        dlcache.build(source, f"{name}.dlcache", quiet=True)
    dlcache.build("DAVIS", "davis.dlcache", format="frames", quiet=True)
    data, steps = dlcache.Dataset("photos.dlcache"), [T.Resize((8, 8)), T.ToDtype("float32")]
    with DataLoader(data, 4, transforms=steps) as loader:
        pathlib.Path("loader.json").write_text(json.dumps(loader.config() | {"fields": None}))


def readers_own():
    """The variables that an example may use without defining them. It must import its modules."""
    image = np.zeros((8, 8, 3), np.uint8)
    return {
        "model": torch.nn.Identity(),
        "criterion": lambda scores, labels: scores.sum(),
        "tiny_detr": tiny_detr,
        "epochs": 2,
        "rank": 0,
        "world_size": 1,
        "image": image,
        "mask": image[..., 0],
    }
