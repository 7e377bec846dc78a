import numpy as np
import pytest
import rasterio
import rasterio.shutil
from landscapes import (
    AOI,
    Sliding,
    assert_same_batches,
    landscape,
    open_scene,
    ours,
    write_polygons,
    write_raster,
    write_scene,
)
from rastervision.core import data as rv
from rastervision.core.box import Box
from torch.utils.data import ConcatDataset

import dlcache


def test_unchanged_scenes_are_not_read_again(tmp_path, capsys):
    files = [write_scene(tmp_path, n) for n in range(2)]

    def datasets():
        return [Sliding(open_scene(each), 80, 80) for each in files]

    ours(tmp_path, ConcatDataset(datasets()))
    assert "writing" in capsys.readouterr().err
    ours(tmp_path, ConcatDataset(datasets()))
    assert "writing" not in capsys.readouterr().err

    write_raster(files[1]["image_uri"], landscape(5)[0])
    kept, edited = datasets()
    kept.scene.label_source.raster_source._get_chip = None
    ours(tmp_path, ConcatDataset([kept, edited]))
    assert_same_batches(tmp_path, ConcatDataset(datasets()))


def edit_pixels(folder):
    with rasterio.open(folder / "0.tif", "r+") as file:
        file.write(np.full((3, 9, 9), 77, np.uint16), window=((50, 59), (50, 59)))


def add_sidecar(folder):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(folder / "1.tif", "r+") as file:
        file.write_mask(np.indices(file.shape)[0] % 2 == 0)
    (folder / "1.tif.msk").rename(folder / "0.tif.msk")


EDITS = {
    "pixels": edit_pixels,
    "sidecar": add_sidecar,
    "polygons": lambda folder: write_polygons(folder / "0.json", landscape(3)[2], [0, 1] * 7),
    "classes": lambda folder: write_polygons(folder / "0.json", landscape(0)[2], [1, 0] * 7),
    "no polygons": lambda folder: write_polygons(folder / "0.json", []),
    "aoi": lambda folder: write_polygons(folder / "0-aoi.json", [[(0, 0), (190, 0), (0, 150)]]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_is_noticed(tmp_path, edit):
    files = write_scene(tmp_path, dtype="uint16", aoi=AOI)
    write_scene(tmp_path, 1, dtype="uint16")
    ours(tmp_path, Sliding(open_scene(files), 40, 40))
    EDITS[edit](tmp_path)
    assert_same_batches(tmp_path, Sliding(open_scene(files), 40, 40))


def test_an_edited_member_of_a_mosaic_is_noticed(tmp_path):
    files = write_scene(tmp_path, dtype="uint16")
    rasterio.shutil.copy(files["image_uri"], tmp_path / "mosaic.vrt", driver="VRT")
    files["image_uri"] = str(tmp_path / "mosaic.vrt")
    ours(tmp_path, Sliding(open_scene(files), 80, 80))
    edit_pixels(tmp_path)
    assert_same_batches(tmp_path, Sliding(open_scene(files), 80, 80))


def test_changed_settings_are_noticed(tmp_path):
    files = write_scene(tmp_path, dtype="uint16")
    source, labels = {}, {}
    for changed, name, value in [
        (source, "raster_transformers", [rv.StatsTransformer([9000] * 3, [3000] * 3)]),
        (source, "raster_transformers", [rv.StatsTransformer([9000] * 3, [3000, 3000, 2000])]),
        (source, "channel_order", [2, 1, 0]),
        (source, "bbox", Box(0, 0, 100, 100)),
        (source, "bbox", Box(9, 9, 109, 109)),
        (labels, "all_touched", True),
        (labels, "raster_transformers", [rv.ReclassTransformer({1: 0})]),
        (labels, "background_class_id", 1),
    ]:
        changed[name] = value
        scene = open_scene(files | {"label_raster_source_kw": dict(labels)}, **source)
        assert_same_batches(tmp_path, Sliding(scene, 100, 100))


def test_a_window_that_was_moved_later_is_refused_until_the_loaders_are_made_again(tmp_path):
    dataset = Sliding(open_scene(write_scene(tmp_path)), 80, 80)
    learner = ours(tmp_path, dataset)
    dataset.windows[0] = Box(-5, -5, 75, 75)
    with pytest.raises(dlcache.Error, match="setup_data"):
        list(learner.valid_dl)
    learner.setup_data()
    np.testing.assert_array_equal(next(iter(learner.valid_dl))[1][0].cpu(), dataset[0][1])
