"""For each annotated layout, the files of one image, `stem`, of the class or bodypart `name`.

The image is first. `labelling.write` writes them.
"""

import json

from compiling import encode, noise


def yolo(stem, name):
    return {
        f"images/{stem}.png": None,
        f"labels/{stem}.txt": "0 0.5 0.5 0.2 0.4",
        "pets.yaml": f"train: train.txt\nnames: [{name}]",
        "train.txt": f"images/{stem}.png",
    }


def coco(stem, name):
    content = {
        "images": [{"id": 1, "file_name": f"{stem}.png"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 40]}],
        "categories": [{"id": 1, "name": name}],
    }
    return {f"images/{stem}.png": None, "train.json": json.dumps(content, ensure_ascii=False)}


def voc(stem, name):
    box = "<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>60</ymax></bndbox>"
    xml = f"<annotation><object><name>{name}</name>{box}</object></annotation>"
    return {
        f"JPEGImages/{stem}.png": None,
        f"Annotations/{stem}.xml": xml,
        "ImageSets/Main/train.txt": stem,
    }


def cvat(stem, name):
    box = f'<box label="{name}" xtl="10" ytl="20" xbr="40" ybr="60"/>'
    xml = f'<annotations>\n<image name="{stem}.png">{box}</image>\n</annotations>'
    return {f"images/{stem}.png": None, "annotations.xml": xml}


def deeplabcut(stem, name):
    table = f"scorer,A,A\nbodyparts,{name},{name}\ncoords,x,y\nlabeled-data/v/{stem}.png,5,6"
    return {
        f"labeled-data/v/{stem}.png": None,
        "labeled-data/v/CollectedData_Zoé.csv": table,
        "config.yaml": f"scorer: Zoé\nvideo_sets: {{v.avi: 0}}\nbodyparts: [{name}]",
    }


def masks(stem, name):
    return {
        f"images/{stem}.png": None,
        f"masks/{stem}.png": encode(noise(200, 100).point(lambda _: 7)),
        "ImageSets/Segmentation/train.txt": stem,
        "colors.csv": f"name,r,g,b\n{name},7,7,7",
    }


def csv(stem, name):
    return {f"images/{stem}.png": None, "train.csv": f"path,label\n{stem}.png,{name}"}


LAYOUTS = [yolo, coco, voc, cvat, deeplabcut, masks, csv]
