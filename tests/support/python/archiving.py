"""Packing files into zips, tars and WebDataset shards, with Python's own writers."""

import io
import tarfile
import zipfile

import zstandard

KINDS = ["zip", "stored.zip", "bzip2.zip", "tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst"]
_METHODS = {"stored": zipfile.ZIP_STORED, "bzip2": zipfile.ZIP_BZIP2}


def tar_bytes(files, compression="", format=tarfile.PAX_FORMAT):
    """`files` maps names to contents, or is a list of such pairs. A TarInfo is added as it is."""
    out = io.BytesIO()
    level = {"compresslevel": 1} if compression in ("gz", "bz2") else {}
    level |= {"preset": 0} if compression == "xz" else {}
    with tarfile.open(fileobj=out, mode=f"w:{compression}", format=format, **level) as tar:
        for name, content in files.items() if isinstance(files, dict) else files:
            info = content if isinstance(content, tarfile.TarInfo) else tarfile.TarInfo()
            info.name = name
            if info is not content:
                info.size = len(content)
            tar.addfile(info, None if info is content else io.BytesIO(content))
    return out.getvalue()


def link(target, kind=tarfile.SYMTYPE):
    info = tarfile.TarInfo()
    info.type, info.linkname = kind, target
    return info


def pack(path, files):
    """The path's extension chooses the kind of archive."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        method = _METHODS.get(path.stem.rpartition(".")[2], zipfile.ZIP_DEFLATED)
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    elif path.suffix == ".zst":
        path.write_bytes(zstandard.compress(tar_bytes(files), 1))
    else:
        path.write_bytes(tar_bytes(files, "" if path.suffix == ".tar" else path.suffix[1:]))
    return path


def contents(folder, top=""):
    """In the reverse of the keys' order, with labels and images apart."""
    paths = sorted(filter(lambda path: path.is_file(), folder.rglob("*")), reverse=True)
    return {top + str(path.relative_to(folder)): path.read_bytes() for path in paths}
