"""What happens to a Python step's exceptions, and to its worker processes."""

import gc
import os
import pathlib
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from programs import run
from samples import image_dataset

import dlcache


@pytest.fixture
def numbers(tmp_path):
    """Every pixel of sample i is i."""
    return image_dataset(tmp_path, [np.full((4, 4, 3), i, np.uint8) for i in range(12)])


def at_five(action):
    def step(image):
        if image.max() == 5:
            action()
        return image

    return step


def process_of_worker(_):
    return np.int64(os.getpid())


def is_running(process):
    try:
        return pathlib.Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def local_error():
    class OwnError(KeyError):
        """Pickle can neither name this class nor call it."""

        def __init__(self, code, *, detail):
            super().__init__(f"code {code}")
            self.detail, self.function = detail, lambda: None

    return OwnError(3, detail="why")


@pytest.mark.parametrize(
    "error", [ZeroDivisionError("no"), FileNotFoundError(2, "gone", "a.png"), local_error()]
)
def test_an_exception_keeps_its_type_and_names_the_sample(numbers, error):
    def fail():
        raise error

    batches = iter(dlcache.Loader(numbers, 4, transforms=at_five(fail)))
    assert next(batches)["index"].tolist() == [0, 1, 2, 3]
    with pytest.raises(type(error)) as caught:
        next(batches)
    assert (type(caught.value), str(caught.value)) == (type(error), str(error))
    assert getattr(caught.value, "detail", None) == getattr(error, "detail", None)
    assert caught.value.__notes__ == ["step raised this for sample 5 ('5.png')"]
    assert "in fail\n" in str(caught.value.__cause__)
    assert next(batches)["index"].tolist() == [8, 9, 10, 11]


def test_stop_iteration_does_not_end_the_epoch_quietly(numbers):
    with pytest.raises(RuntimeError, match="step raised StopIteration"):
        list(dlcache.Loader(numbers, 4, transforms=at_five(lambda: next(iter(())))))


def test_a_result_that_changes_its_dtype_is_an_error(numbers):
    loader = dlcache.Loader(numbers, 4, transforms=lambda x: np.float32(x) if x.max() == 5 else x)
    with pytest.raises(TypeError, match=r"same type, dtype .* for every sample") as caught:
        list(loader)
    assert "sample 5" in caught.value.__notes__[0]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "was killed by signal 9 .* memory"),
        (lambda: os._exit(3), r"exited with status 3 while .* sample 5 \('5.png'\)"),
    ],
)
def test_a_worker_that_dies_is_an_error_and_is_replaced(numbers, workers, action, words):
    loader = dlcache.Loader(numbers, 4, transforms=at_five(action), num_workers=workers)
    with pytest.raises(dlcache.Error, match=words):
        list(loader)
    loader = dlcache.Loader(numbers, 4, transforms=process_of_worker, num_workers=workers)
    os.kill(int(loader.peek()["image"][0]), signal.SIGKILL)
    with pytest.raises(dlcache.Error, match="killed by signal 9"):
        [list(loader) for _ in range(1000)]
    loader.set_epoch(0)
    assert len(list(loader)) == 3


@pytest.mark.parametrize("ending", ["close", "drop", "set_transforms"])
def test_workers_persist_across_epochs_and_end_with_their_loader(numbers, ending):
    gc.collect()
    descriptors = len(os.listdir("/proc/self/fd"))
    loader = dlcache.Loader(numbers, 4, transforms=process_of_worker, num_workers=2)
    processes = {int(one) for _ in range(4) for batch in loader for one in batch["image"]}
    assert 1 <= len(processes) <= 2
    assert os.getpid() not in processes
    if ending == "drop":
        del loader
    else:
        loader.close() if ending == "close" else loader.set_transforms(None)
    assert not any(os.path.exists(f"/proc/{process}") for process in processes)
    gc.collect()
    deadline = time.monotonic() + 20  # A thread may still hold a batch that was dropped.
    while ending != "close" and len(os.listdir("/proc/self/fd")) > descriptors:
        assert time.monotonic() < deadline


STUCK = """
import os, sys, time, dlcache
def step(image):
    if image.max() > 0:
        os.write(1, f"{os.getpid()}\\n".encode())
        sum(range(10**15)) if sys.argv[2] == "2" else time.sleep(1000)
    return image
list(dlcache.Loader(dlcache.Dataset(sys.argv[1]), 4, transforms=step, num_workers=int(sys.argv[2])))
"""


@pytest.mark.parametrize(
    ("workers", "sent"), [(2, signal.SIGKILL), (2, signal.SIGINT), (0, signal.SIGINT)]
)
def test_nothing_is_left_of_a_program_that_ends_inside_a_step(numbers, workers, sent):
    command = [sys.executable, "-c", STUCK, numbers.path, str(workers)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, text=True, **pipes) as program:
        processes = [int(program.stdout.readline()) for _ in range(max(workers, 1))]
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if sent == signal.SIGINT else os.kill)(program.pid, sent)
        errors = program.communicate(timeout=60)[1]
    assert program.returncode == -sent
    assert ("KeyboardInterrupt" in errors) == (sent == signal.SIGINT)
    deadline = time.monotonic() + 20
    while any(map(is_running, processes)):
        assert time.monotonic() < deadline


def test_a_forked_child_starts_workers_of_its_own_and_needs_no_torch(numbers):
    program = """
        loader = dlcache.Loader(dlcache.Dataset(path), 4, transforms=lambda x: x + 1)
        def levels():
            return [int(level) for batch in loader for level in batch["image"][:, 0, 0, 0]]
        first = levels()
        if (child := os.fork()) == 0:
            os._exit(levels() != first)
        result = first, os.waitpid(child, 0)[1], levels() == first, "torch" in sys.modules
    """
    assert run(program, numbers.path) == [list(range(1, 13)), 0, True, False]


def test_steps_from_a_notebook_run_after_torch_and_opencv_have_started_their_threads(numbers):
    program = """
        from IPython.core.interactiveshell import InteractiveShell
        os.environ["IPYTHONDIR"] = str(path / "ipython")
        shell = InteractiveShell.instance()
        shell.user_ns["path"] = path
        shell.run_cell('''
        import cv2, dlcache, numpy as np, torch
        torch.set_num_threads(2), cv2.setNumThreads(2)
        def work():
            cv2.GaussianBlur(np.ones((1500, 1500), np.uint8), (9, 9), 0)
            return torch.ones(2_000_000).add(1).mean()
        _ = work()
        ''').raise_error()
        shell.run_cell('''
        steps = [dlcache.transforms.ToDtype("float32"), lambda x: x * work()]
        loader = dlcache.torch.DataLoader(dlcache.Dataset(path), 3, transforms=steps)
        levels = loader.peek()["image"][:, 0, 0, 0].tolist(), cv2.getNumThreads()
        ''').raise_error()
        result = shell.user_ns["levels"]
    """
    assert run(program, numbers.path) == [[0, 2, 4], 2]


def test_samples_do_not_pass_through_dev_shm(numbers):
    def enlarge(_):
        shared = [line for line in open("/proc/self/maps") if " rw-s " in line]  # noqa: SIM115
        assert any("memfd:dlcache" in line for line in shared)
        return np.ones((6000, 4000, 3), np.uint8)  # Docker's /dev/shm has 64 MB.

    assert dlcache.Loader(numbers, transforms=enlarge, num_workers=0).peek()["image"].sum() == 72e6
