"""Forks, signals, threads and exits. Each test is a program of its own."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, sys, threading
import dlcache
from dlcache import transforms as T

data = dlcache.Dataset(sys.argv[1])

def make(**options):
    return dlcache.Loader(data, 8, True, seed=0, transforms=[T.RandomResizedCrop(128)], **options)

def total(batches):
    return sum(int(batch["image"].sum()) for batch in batches)

def endless(workers):
    # Hours for one batch: each sample is a few pixels, each gathered from a huge enlargement.
    steps = [T.Resize((60_000, 60_000), "lanczos"), T.Resize((1, 1), "lanczos")]
    many = data.subset([0] * 100_000)
    return dlcache.Loader(many, len(many), transforms=steps, num_workers=workers)
"""


@pytest.fixture
def run(photo_caches):
    def run(program):
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c"]
        command += [PRELUDE + textwrap.dedent(program), photo_caches["zstd"]]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return run


def test_a_forked_child_carries_on_where_its_parent_was(run):
    totals = run("""
        for _ in range(20):
            batches = iter(make())
            next(batches)
            if (child := os.fork()) == 0:
                print(total(batches), flush=True)
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
            print(total(batches), flush=True)
    """)
    assert len(totals) == 40
    assert len(set(totals)) == 1


@pytest.mark.parametrize("workers", [0, 2])
def test_a_child_that_is_forked_while_another_thread_iterates_can_use_its_copy(run, workers):
    assert run(f"""
        loader, stop = make(num_workers={workers}), threading.Event()
        def consume():
            while not stop.is_set():
                for _ in loader:
                    pass
        (thread := threading.Thread(target=consume)).start()
        statuses = set()
        for _ in range(20):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                seen = sorted(index for batch in loader for index in batch["index"])
                os._exit(seen != list(range(50)))
            statuses.add(os.waitpid(child, 0)[1])
        stop.set(), thread.join()
        print(*statuses)
    """) == ["0"]


def test_a_program_exits_cleanly_with_batches_and_work_alive(run):
    assert run("""
        loader = make()
        kept = list(loader)
        cycle = [kept, iter(loader)]
        cycle.append(cycle)
        busy = endless(1)
        def consume(loader):
            while True:
                total(loader)
        threading.Thread(target=consume, args=[make()], daemon=True).start()
        print(len(kept))
    """) == ["7"]


@pytest.mark.parametrize("workers", [0, 2])
def test_waiting_releases_the_gil_and_ctrl_c_interrupts_it(run, workers):
    # The signal is sent by Python code, which cannot run unless the GIL is free.
    assert run(f"""
        loader = endless({workers})
        try:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            next(iter(loader))
        except KeyboardInterrupt:
            loader.close()
            print("interrupted", total(make()) > 0)
    """) == ["interrupted", "True"]


def test_threads_that_share_an_epoch_get_each_batch_once(run):
    assert run("""
        batches, seen = iter(make()), []
        def consume():
            for batch in batches:
                seen.extend(batch["index"].tolist())
        threads = [threading.Thread(target=consume) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(sorted(seen) == list(range(50)))
    """) == ["True"]


@pytest.mark.parametrize("megabytes", [100, 150, 170, 200, 260, 400, 700])
def test_running_out_of_address_space_raises(run, megabytes):
    assert run(f"""
        import resource
        data = dlcache.Dataset(sys.argv[1], cache="disk")
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + {megabytes} * 2**20, -1))
        try:
            loader = make(num_workers=16)
            outcome = [len(list(loader)) for _ in range(3)] == [7] * 3
        except (dlcache.Error, MemoryError):
            outcome = True
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(outcome, total(make()) == total(make(num_workers=0)))
    """) == ["True", "True"]


def test_loaders_share_one_pool_of_threads(run):
    assert run("""
        import pathlib
        loaders = [make(num_workers=3) for _ in range(10)]
        [total(loader) for loader in loaders]
        names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
        print(names.count("dlcache-worker\\n"))
    """) == ["3"]


def test_loading_brings_in_neither_opencv_nor_torch(run):
    assert run("""
        total(make())
        print("opencv" in open("/proc/self/maps").read(), "torch" in sys.modules)
    """) == ["False", "False"]


def test_a_thousand_loaders_leave_nothing_behind(run):
    assert run("""
        import gc, pathlib, time
        own = pathlib.Path("/proc/self")

        def holdings():
            names = [(task / "comm").read_text() for task in own.glob("task/*")]
            threads = len(names) - names.count("dlcache-reader\\n")
            files = (own / "maps").read_text().count(sys.argv[1])
            return threads, len(os.listdir(own / "fd")), files

        def fail(sample, rng):
            raise KeyError

        def live_and_die(fate, mode):
            few = dlcache.Dataset(sys.argv[1], cache=mode).subset(range(4))
            function = {3: fail, 4: lambda sample, rng: sample}.get(fate)
            steps = [T.CenterCrop(8)]
            loader = dlcache.Loader(few, 1, transforms=steps, num_workers=2, map=function)
            batches = iter(loader)
            try:
                list(batches) if fate == 0 else next(batches)
            except KeyError:
                assert fate == 3
            if fate == 1:
                loader.close()

        def settled(wanted):
            for _ in range(3000):
                try:
                    if wanted(now := holdings()):
                        return now
                except OSError:  # A thread ended meanwhile.
                    pass
                time.sleep(0.01)
            sys.exit(f"it holds {now}")

        del data
        gc.disable()
        live_and_die(0, "ram")
        before = settled(lambda now: now[2] == 0)
        for i in range(1000):
            live_and_die(i % 5, ["ram", "disk"][i % 2])
        print(settled(lambda now: all(a <= b for a, b in zip(now, before)))[2])
    """) == ["0"]
