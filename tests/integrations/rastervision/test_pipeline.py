"""`rastervision run`, whose commands are processes that know only the plugins' configurations."""

import json
import subprocess
import sys

import pytest
from landscapes import classes, write_scene
from rastervision import pytorch_learner as learning
from rastervision.core import data as rv
from rastervision.core import rv_pipeline
from rastervision.pipeline.config import save_pipeline_config
from rastervision.pytorch_dlcache import PyTorchSemanticSegmentationConfig
from trainer_pages import check_examples

HUB = """
import torch

def tiny():
    return torch.nn.Conv2d(3, 3, 1)
"""


def scene(folder, seed):
    files = write_scene(folder, seed)
    polygons = rv.GeoJSONVectorSourceConfig(uris=files["label_vector_uri"])
    labels = rv.RasterizedSourceConfig(
        vector_source=polygons, rasterizer_config=rv.RasterizerConfig(background_class_id=2)
    )
    return rv.SceneConfig(
        id=str(seed),
        raster_source=rv.RasterioSourceConfig(uris=[files["image_uri"]]),
        label_source=rv.SemanticSegmentationLabelSourceConfig(raster_source=labels),
    )


def test_a_pipeline_trains_from_the_cache(tmp_path):
    (tmp_path / "hub").mkdir()
    (tmp_path / "hub" / "hubconf.py").write_text(HUB)
    scenes = rv.DatasetConfig(
        class_config=classes(),
        train_scenes=[scene(tmp_path, 0), scene(tmp_path, 1)],
        validation_scenes=[scene(tmp_path, 2)],
    )
    windows = rv_pipeline.WindowSamplingConfig(method="random", size=64, max_windows=100)
    model = learning.ExternalModuleConfig(uri=str(tmp_path / "hub"), name="hub", entrypoint="tiny")
    backend = PyTorchSemanticSegmentationConfig(
        data=learning.SemanticSegmentationGeoDataConfig(
            scene_dataset=scenes, sampling=windows, img_sz=64, preview_batch_limit=1
        ),
        model=learning.SemanticSegmentationModelConfig(external_def=model),
        solver=learning.SolverConfig(batch_sz=4, lr=0.3, num_epochs=2),
        log_tensorboard=False,
    )
    config = rv_pipeline.SemanticSegmentationConfig(
        root_uri=str(tmp_path / "out"), dataset=scenes, backend=backend
    )
    config.update()
    save_pipeline_config(config, str(tmp_path / "pipeline.json"))

    command = [sys.executable, "-m", "rastervision.pipeline.cli", "run_command"]
    run = subprocess.run(
        [*command, tmp_path / "pipeline.json", "train"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("dlcache: writing") == 2
    assert "not supported natively" not in run.stderr
    trained = tmp_path / "out" / "train"
    assert json.loads((trained / "valid_metrics.json").read_text())["roof_f1"] > 0.7
    assert "dlcache" not in (trained / "learner-config.json").read_text().replace(str(tmp_path), "")
    bundled = learning.Learner.from_model_bundle(str(trained / "model-bundle.zip"))
    assert type(bundled) is learning.SemanticSegmentationLearner


@pytest.mark.parametrize("first", ["pytorch_backend", "pytorch_dlcache"])
def test_the_plugin_is_found_in_any_order_and_loads_no_dlcache(first):
    program = f"""
import sys, rastervision.{first}
from rastervision.pipeline import registry_
assert registry_.get_config("dlcache_semantic_segmentation_backend")
assert "dlcache" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_manuals_examples_fit_the_code():
    assert "SemanticSegmentationLearner" in check_examples("rastervision")
