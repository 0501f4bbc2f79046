"""Reads all that a site gives away."""

import gzip
import io
import zipfile


def every_file(site):
    """The name and bytes of each file, and of each file in the archives that hold the course."""
    for path in filter(lambda path: path.is_file(), site.rglob("*")):
        name, data = path.relative_to(site).as_posix(), path.read_bytes()
        yield name, data
        if path.name in ("course.bin", "transformer-course.zip"):
            data = gzip.decompress(data) if path.suffix == ".bin" else data
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                for member in archive.namelist():
                    yield f"{name}/{member}", archive.read(member)
