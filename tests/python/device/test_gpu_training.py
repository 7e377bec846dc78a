"""Training on a real GPU, with both ways of uploading. `make gpu-bundle` carries these checks.

DLCACHE_TEST_DEVICE chooses the device. A check is skipped if its package is absent.
"""

import os

import numpy as np
import pytest
import torch
from PIL import Image
from samples import image_dataset, noise

from dlcache import presets
from dlcache import transforms as T
from dlcache.torch import DataLoader, from_torch

DEVICE = os.environ.get("DLCACHE_TEST_DEVICE", "cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE != "cpu"
STEPS = presets.imagenet(32)
RECIPE = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.5, "re_mode": "pixel"}


@pytest.fixture(autouse=True, params=["native", "torch"] if ON_GPU else [None])
def upload(request, monkeypatch):
    """Returns the way of uploading that the loaders are asked to take."""
    monkeypatch.delenv("DLCACHE_UPLOAD", raising=False)
    if request.param == "torch":
        monkeypatch.setenv("DLCACHE_UPLOAD", "torch")
    return request.param


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    images = noise(np.random.default_rng(0), (50, 40, 48, 3))
    return image_dataset(tmp_path_factory.mktemp("data"), images)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A folder for each of three classes. The automatic caches go beside it."""
    root = tmp_path_factory.mktemp("folders")
    for number, image in enumerate(noise(np.random.default_rng(0), (20, 40, 48, 3))):
        (root / f"photos/{number % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / f"photos/{number % 3}/{number}.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DLCACHE_DIR", str(root / "caches"))
        yield str(root / "photos")


def make(data, device=DEVICE, **options):
    usual = {"batch_size": 8, "shuffle": True, "seed": 1, "transforms": STEPS}
    return DataLoader(data, device=device, **usual | options)


def assert_on_device(*tensors):
    assert {tensor.device.type for tensor in tensors} == {torch.device(DEVICE).type}


def assert_same(batches, expected):
    torch.testing.assert_close(list(batches), list(expected), rtol=0, atol=0, check_device=False)


def small_model():
    """It has no matrix product, which is deterministic only with a setting of cuBLAS."""
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 8, 4, 4), torch.nn.ReLU(), torch.nn.Conv2d(8, 50, 8)]
    return torch.nn.Sequential(*layers, torch.nn.Flatten())


def loss_of(model, batch):
    return torch.nn.functional.cross_entropy(model(batch["image"]), batch["label"])


def test_the_loader_uploads_in_the_way_that_was_asked_for(data, upload):
    loader = make(data)
    assert loader.config().get("upload") == upload
    assert_on_device(*loader.peek().values())
    assert_same(loader, make(data, "cpu"))


def test_the_results_of_a_map_are_uploaded_through_torch(data):
    def step(sample, rng):
        return sample | {"weight": np.float32(rng.uniform())}

    loader = make(data, map=step)
    assert loader.config().get("upload") == ("torch" if ON_GPU else None)
    assert_on_device(*loader.peek().values())
    assert_same(loader, make(data, "cpu", map=step))


def test_a_python_step_runs_in_workers_that_are_forked_after_cuda_has_started(data):
    busy = torch.ones(512, 512, device=DEVICE)
    assert (busy @ busy).sum() == 512**3
    parent = os.getpid()
    # It draws from torch's generator, whose seeding in a worker must leave CUDA alone.
    steps = [STEPS[0], lambda image: image.rotate(torch.rand(()).item() * 90), *STEPS[1:]]
    loader = make(data, transforms=steps, num_workers=2)
    assert [place for _, place in loader.steps()].count("python") == 1
    assert_on_device(*loader.peek().values())
    assert_same(loader, make(data, "cpu", transforms=steps, num_workers=0))
    loader.set_transforms([T.CenterCrop(8), lambda image: torch.tensor(os.getpid() != parent)])
    assert loader.peek()["image"].all()
    loader.close()
    assert (busy @ busy).sum() == 512**3


@pytest.mark.parametrize("collates", [False, True])
def test_from_torch_delivers_the_originals_batches(photos, collates):
    torchvision = pytest.importorskip("torchvision")
    stock = torchvision.transforms
    steps = stock.Compose([stock.CenterCrop(32), stock.ToTensor(), stock.Normalize(0.4, 0.3)])
    dataset = torchvision.datasets.ImageFolder(photos, steps)
    collate = (lambda samples: torch.utils.data.default_collate(samples)) if collates else None
    original = torch.utils.data.DataLoader(dataset, 8, collate_fn=collate)
    batches = list(from_torch(original, device=DEVICE))
    assert_on_device(*batches[0])
    torch.testing.assert_close(batches, list(original), check_device=False)


def test_deterministic_mode_gives_the_weights_that_the_cpus_batches_do(data):
    def train(batches):
        model = small_model().to(DEVICE)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for batch in batches:
            optimizer.zero_grad()
            loss_of(model, {name: value.to(DEVICE) for name, value in batch.items()}).backward()
            optimizer.step()
        return list(model.parameters())

    torch.use_deterministic_algorithms(True)
    try:
        # torch fills new tensors with NaN in this mode, and a late fill would overwrite a batch.
        weights = train(make(data))
        assert_same(weights, train(make(data, "cpu")))
        assert_same(weights, train(make(data, "cpu", pin_memory=ON_GPU)))
        assert not torch.equal(weights[0].cpu(), next(small_model().parameters()))
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.filterwarnings("ignore:::lightning")
@pytest.mark.parametrize("mover", ["dlcache", "lightning"])
def test_lightning_trains_and_validates_on_the_cpus_batches(data, mover, tmp_path):
    lightning = pytest.importorskip("lightning")
    trained, validated = [], []

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = small_model()

        def training_step(self, batch, _):
            trained.append(batch)
            return loss_of(self.model, batch)

        def validation_step(self, batch, _):
            validated.append(batch)
            self.log("loss", loss_of(self.model, batch), batch_size=len(batch["label"]))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    trainer = lightning.Trainer(
        accelerator="cuda" if ON_GPU else "cpu",
        devices=[torch.device(DEVICE).index or 0] if ON_GPU else 1,
        precision="16-mixed" if ON_GPU else "32-true",
        max_epochs=2,
        num_sanity_val_steps=0,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        default_root_dir=tmp_path,
    )
    place = {} if mover == "dlcache" else {"device": "cpu", "pin_memory": ON_GPU}
    fixed = {"shuffle": False, "transforms": presets.imagenet(32, train=False)}
    trainer.fit(Module(), make(data, **place), make(data, **place | fixed))
    assert_on_device(*trained[0].values(), *validated[0].values())
    reference = make(data, "cpu")
    assert_same(trained, [*reference, *reference])
    assert_same(validated, 2 * list(make(data, "cpu", **fixed)))
    assert trainer.callback_metrics["loss"].isfinite()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_timms_recipe_gives_the_cpus_batches_and_its_model_trains_on_them(data, dtype):
    timm = pytest.importorskip("timm", "1.0.16")
    mixing = {"mixup_alpha": 0.8, "cutmix_alpha": 1.0, "num_classes": 50}
    steps = presets.timm(32, **RECIPE, **mixing, interpolation="random", dtype=dtype)
    options = {"transforms": steps, "memory_format": torch.channels_last, "drop_last": True}
    batches = list(make(data, **options))
    assert_on_device(*batches[0].values())
    assert_same(batches, make(data, "cpu", **options))
    model = timm.create_model("test_resnet", num_classes=50).to(DEVICE, dtype)
    for batch in batches:
        loss_of(model, batch).backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["fused", "collated"])
def test_create_loader_gives_the_batches_of_timms_prefetcher(photos, dtype):
    pytest.importorskip("timm", "1.0.16")
    from timm import data as timm_data

    from dlcache.integrations.timm import create_loader

    def batches(create, device, **options):
        torch.manual_seed(0)
        place = {"device": torch.device(device), "img_dtype": dtype, "persistent_workers": False}
        dataset = timm_data.ImageDataset(photos)
        return list(create(dataset, 32, 8, num_workers=0, **place, **options))

    ours = batches(create_loader, DEVICE)
    assert_on_device(*ours[0])
    torch.testing.assert_close(ours, batches(timm_data.create_loader, DEVICE), rtol=0, atol=1e-4)
    mixup = timm_data.FastCollateMixup(0.8, 1.0, num_classes=3)
    training = {"is_training": True, "auto_augment": RECIPE["auto_augment"], "collate_fn": mixup}
    mixed = [batches(create_loader, place, **training, re_prob=0.5) for place in (DEVICE, "cpu")]
    torch.testing.assert_close(*mixed, check_device=False)
