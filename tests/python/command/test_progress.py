"""What goes to standard error while the command works."""

import contextlib
import fcntl
import os
import re
import struct
import subprocess
import termios

import numpy as np
from compiling import command, run, run_json, write_files

import dlcache


def run_on_terminal(*arguments, columns=100):
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    shown = b""
    with subprocess.Popen(command(*arguments), stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):  # How a terminal says that its other end has closed.
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_a_bar_that_is_erased_at_the_end(source, cache):
    shown = run_on_terminal("build", write_files(source, ["a.png", "b.png"]), cache)
    assert re.search(r"\rcompiling \[#{16}\] 100% 2/2, \d+ images/s, 0.0 s left", shown)
    assert shown.endswith("\r\x1b[K")


def test_the_bar_fits_a_narrow_terminal(source, cache):
    shown = run_on_terminal("build", write_files(source, ["a.png"]), cache, columns=30)
    assert max(map(len, re.findall(r"\r(compiling.*?)\x1b", shown))) == 29


def test_a_log_gets_plain_lines(source, cache):
    write_files(source, ["a.png", "b.png"])
    result = subprocess.run(command("build", source, cache), capture_output=True)
    assert re.search(rb"^compiling 100% 2/2, \d+ images/s, 0.0 s left$", result.stderr, re.M)
    assert not re.search(rb"[\r\x1b]", result.stderr)
    assert re.fullmatch(rb"built .*: 2 samples, .*\n", result.stdout)


def test_quiet_shows_nothing(source, cache):
    write_files(source, ["1/a.png", "2/a.png", "10/a.png"])
    assert run_on_terminal("build", source, cache, "--quiet") == ""
    assert run_json("info", cache)["samples"] == 3


def test_work_that_ends_in_one_step_has_a_finite_rate(cache):
    with dlcache.Writer(cache, {"row": dlcache.fields.Array("uint8", (2_000_000,))}) as writer:
        writer.add({"row": np.zeros(2_000_000, np.uint8)})
    assert re.search(r"verifying 100% 2/2, \d+ MB/s", run("verify", cache).stderr)


def test_a_build_outlives_the_reader_of_its_progress(source, cache):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(command("build", write_files(source, ["a.png"]), cache), stderr=writer)
    os.close(writer)
    assert result.returncode == 0


def test_with_closed_streams_no_progress_is_written_into_the_cache(source, cache):
    write_files(source, ["a.png"])
    subprocess.run(command("build", source, cache), preexec_fn=lambda: os.closerange(0, 3))
    assert run_json("verify", cache)["ok"]
