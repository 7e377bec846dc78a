"""`dlcache stage` to and from URLs, with an S3 server and a web server on loopback."""

import contextlib
import functools
import http.server
import threading
import uuid

import boto3
import pytest
from compiling import read_files, run, run_json, writable, write_files
from local_s3 import use_local_s3
from moto.moto_server.werkzeug_app import create_backend_app
from rebuilding import class_folders, picture, published
from werkzeug.serving import WSGIRequestHandler, make_server

import dlcache

SECRET = "s3cr/et-w0rd"


class QuietHandler(WSGIRequestHandler):
    def log(self, *arguments):
        pass


class Server:
    """moto's S3. It lists two keys at a time, notes the requests, and can spoil some of them."""

    def __init__(self):
        self.app = create_backend_app("s3")
        self.requests = []
        # Takes a request's method and path, and returns "drop", "refuse" or None.
        self.fault = lambda method, path: None

    def __call__(self, environ, start_response):
        request = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        self.requests.append((*request, environ["QUERY_STRING"]))
        fault = self.fault(*request)
        if fault == "refuse":
            start_response("403 Forbidden", [])
            yield b"<Error><Code>AccessDenied</Code></Error>"
            return
        body = b"".join(self.app(environ, start_response))
        if fault == "drop":
            yield body[: len(body) // 2]
            environ["werkzeug.socket"].shutdown(2)
        else:
            yield body

    def paths(self, method):
        return [path for used, path, _ in self.requests if used == method]


@contextlib.contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield f"127.0.0.1:{server.server_address[1]}"
    finally:
        server.shutdown()
        thread.join()


@pytest.fixture
def s3(monkeypatch, tmp_path):
    server = Server()
    with serving(make_server("127.0.0.1", 0, server, True, request_handler=QuietHandler)) as host:
        use_local_s3(monkeypatch, host, tmp_path)
        monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
        server.client, server.bucket = boto3.client("s3"), uuid.uuid4().hex
        server.client.create_bucket(Bucket=server.bucket)
        server.url = f"s3://{server.bucket}/sets/photos.dlcache"
        server.requests.clear()
        yield server


@pytest.fixture
def built(source, cache):
    dlcache.build(class_folders(source), cache, quiet=True)
    return cache


def test_a_cache_goes_up_with_its_manifest_last_and_comes_down_the_same(built, s3, tmp_path):
    assert run_json("stage", built, s3.url)["path"] == s3.url
    assert [path.endswith("manifest.json") for path in s3.paths("PUT")] == [False] * 8 + [True]
    copy = dlcache.stage(s3.url, tmp_path / "node", quiet=True)
    assert published(copy) == published(built)
    assert (len(dlcache.Dataset(copy)), copy.stat().st_mode & 0o77) == (12, 0)
    s3.requests.clear()
    assert run_json("stage", s3.url, tmp_path / "node")["copied_bytes"] == 0
    assert dlcache.stage(built, s3.url, quiet=True) == s3.url
    assert (s3.paths("PUT"), [path for path in s3.paths("GET") if "shards" in path]) == ([], [])
    assert any("continuation-token" in query for _, _, query in s3.requests)


def test_a_rebuilt_cache_sends_only_its_new_shards_and_prunes_on_request(built, source, s3):
    dlcache.stage(built, s3.url, quiet=True)
    dlcache.build(write_files(source, {"cat/a-0.png": picture(99)}), built, quiet=True)
    s3.requests.clear()
    assert run_json("stage", built, s3.url, "--prune")["pruned_bytes"] > 0
    assert (len(s3.paths("PUT")), len(s3.paths("DELETE"))) == (2, 1)


def test_dropped_connections_are_tried_again(built, s3, tmp_path):
    def drop_each_once(method, path):
        return "drop" if method == "GET" and s3.paths("GET").count(path) == 1 else None

    s3.fault = drop_each_once
    dlcache.stage(built, s3.url, quiet=True)
    s3.requests.clear()
    assert published(dlcache.stage(s3.url, tmp_path / "node", quiet=True)) == published(built)
    assert len(s3.paths("GET")) >= 2 * 9


@pytest.mark.parametrize("direction", ["up", "down"])
def test_a_failed_transfer_publishes_nothing_and_is_resumed(built, s3, tmp_path, direction):
    method, paths = (
        ("PUT", (built, s3.url)) if direction == "up" else ("GET", (s3.url, tmp_path / "node"))
    )
    if direction == "down":
        dlcache.stage(built, s3.url, quiet=True)

    def shards():
        return [path for path in s3.paths(method) if "/shards/" in path]

    s3.requests.clear()
    s3.fault = lambda used, path: "refuse" if used == method and len(shards()) > 5 else None
    with pytest.raises(dlcache.Error, match="PermissionError"):
        dlcache.stage(*paths, jobs=1, quiet=True)
    assert not [
        *tmp_path.glob("node/*/manifest.json"),
        *(p for p in s3.paths("PUT") if "manifest" in p),
    ]
    s3.fault = lambda used, path: None
    s3.requests.clear()
    dlcache.stage(*paths, quiet=True)
    assert len(shards()) == 3


def test_damage_on_either_side_is_never_published(built, s3, tmp_path):
    dlcache.stage(built, s3.url, quiet=True)
    shard = next(built.glob("shards/*.pixels"))
    content = shard.read_bytes()
    damaged = content[:100] + bytes(50) + content[150:]
    s3.client.put_object(
        Bucket=s3.bucket, Key=f"sets/photos.dlcache/shards/{shard.name}", Body=damaged
    )
    with pytest.raises(dlcache.Error, match="damaged"):
        dlcache.stage(s3.url, tmp_path / "node", quiet=True)
    assert not list(tmp_path.glob("node/*/manifest.json"))
    dlcache.stage(built, s3.url, overwrite=True, quiet=True)
    assert published(dlcache.stage(s3.url, tmp_path / "node", quiet=True)) == published(built)
    writable(shard).write_bytes(damaged)
    with pytest.raises(dlcache.Error, match="damaged"):
        dlcache.stage(built, s3.url + "2", quiet=True)
    assert not any(path.endswith("2/manifest.json") for path in s3.paths("PUT"))


def test_other_files_and_other_caches_at_a_url_are_left_untouched(built, tmp_path):
    url = f"memory://{uuid.uuid4().hex}/a"
    dlcache.stage(built, url, quiet=True)
    other = dlcache.build([picture(0)], tmp_path / "other", quiet=True)["path"]
    with pytest.raises(dlcache.Error, match="contains a different cache"):
        dlcache.stage(other, url, quiet=True)
    with pytest.raises(dlcache.Error, match="is not a cache"):
        dlcache.stage(other, url[:-2], overwrite=True, quiet=True)
    dlcache.stage(other, url, overwrite=True, quiet=True)
    assert len(dlcache.Dataset(dlcache.stage(url, tmp_path / "node", quiet=True))) == 1


def test_a_plain_web_server_serves_a_copy_and_no_secret_is_shown_or_stored(
    built, tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    seen = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            seen.append((self.path.partition("?")[2], self.headers["Authorization"] is not None))

    handler = functools.partial(Handler, directory=tmp_path)
    with serving(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)) as host:
        url = f"http://me:hunter2@{host}/cache?token=hunter3"
        results = [run("stage", url, tmp_path / "node", "--json")]
        (copy,) = (tmp_path / "node").iterdir()
        assert (published(copy), set(seen)) == (published(built), {("token=hunter3", True)})
        next(copy.glob("shards/*.pixels")).unlink()
        results += [run("verify", copy), run("list", tmp_path / "node")]
        assert f"dlcache stage http://{host}/cache " in results[1].stdout
        for shard in built.glob("shards/*.pixels"):
            shard.unlink()
        results += [
            run("stage", url, tmp_path / "node"),
            run("stage", url.replace("cache", "none"), tmp_path / "node"),
        ]
        results += [
            run("info", url),
            run("build", url, tmp_path / "new"),
            run("stage", url, url, url),
        ]
    assert [result.returncode for result in results] == [0, 1, 0, 1, 1, 2, 2, 2]
    shown = "".join(result.stdout + result.stderr for result in results).encode()
    assert b"hunter" not in shown + b"".join(read_files(copy).values()) + bytes(copy)


@pytest.mark.parametrize(
    "url",
    [
        f"s3://key:{SECRET}@bucket/a",
        f"nothing://me:{SECRET}@127.0.0.1/a",
        "nothing://me:s3cr?w0rd@127.0.0.1/a",
    ],
)
def test_an_error_about_a_url_has_no_password(tmp_path, url):
    with pytest.raises((dlcache.Error, ValueError)) as raised:
        dlcache.stage(url, tmp_path, quiet=True)
    assert raised.value.__cause__ is None
    assert "s3cr" not in str(raised.value)
    assert "w0rd" not in str(raised.value)
