"""A zip of one JSON document and named arrays, which never unpacks past a fixed size."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

MAX_BYTES = 256 * 2**20
MAX_DOCUMENT_BYTES = 16 * 2**20
_DOCUMENT = "result.json"


class TooLargeError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            f"A saved result may unpack to at most {MAX_BYTES >> 20} MiB, of which "
            f"{MAX_DOCUMENT_BYTES >> 20} MiB may be text."
        )


def write_archive(file: IO[bytes], document: Any, arrays: Mapping[str, np.ndarray]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, indent=1))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array, allow_pickle=False)
        _check_size(archive)


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = zipfile.ZipFile(file)
        _check_size(self._zip)
        self._unread = {member.filename: member for member in self._zip.infolist()}

    def document(self) -> Any:
        return json.loads(self._read(_DOCUMENT))

    def array(self, name: str) -> np.ndarray:
        """Made from the bytes that are there, whatever size the header claims."""
        content = io.BytesIO(self._read(name))
        np.lib.format.read_magic(content)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(content)
        if dtype.kind not in "biuf":
            raise ValueError(f"{name} does not hold numbers")
        values = np.frombuffer(content.read(), dtype)
        return values.reshape(shape, order="F" if fortran else "C").copy("K")

    def _read(self, name: str) -> bytes:
        """Each member is read once, and only as far as the size that was checked."""
        member = self._unread.pop(name)
        # zipfile cannot stop any other method part-way.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in an unknown way")
        with self._zip.open(member) as content:
            return content.read(member.file_size)


def _check_size(archive: zipfile.ZipFile) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_BYTES or archive.getinfo(_DOCUMENT).file_size > MAX_DOCUMENT_BYTES:
        raise TooLargeError
