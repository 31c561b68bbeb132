"""A model file: a preamble, a JSON table of contents, raw arrays, and a SHA-256 of all that.

Arrays are aligned, so a reader uses them in place from a memory map.
"""

import hashlib
import json
import struct
from collections.abc import Iterator, Mapping
from mmap import mmap

import numpy as np

from wherenext.recommender.types import UnusableModel

FORMAT_VERSION = 2
_MAGIC = b"WHERENXT"
_PREAMBLE = struct.Struct("<8sII")  # magic, format version, length of the table of contents
_ALIGNMENT = 64
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def encode(arrays: Mapping[str, np.ndarray]) -> Iterator[memoryview]:
    """The file's bytes, in pieces that share the arrays' memory."""
    if objects := [name for name, array in arrays.items() if array.dtype.hasobject]:
        raise ValueError(f"Arrays of Python objects cannot be stored: {', '.join(objects)}")
    contents = json.dumps([(name, a.dtype.str, a.shape) for name, a in arrays.items()]).encode()
    header = _PREAMBLE.pack(_MAGIC, FORMAT_VERSION, len(contents)) + contents
    checksum = hashlib.sha256()
    for part in (np.frombuffer(header, np.uint8), *arrays.values()):
        padding = bytes(_aligned(part.nbytes) - part.nbytes)
        for piece in (np.ravel(part).view(np.uint8).data, memoryview(padding)):
            checksum.update(piece)
            yield piece
    yield memoryview(checksum.digest())


def decode(file: bytes | mmap) -> dict[str, np.ndarray]:
    """Read-only views of `file`, once its checksum holds."""
    data = memoryview(file).toreadonly()
    if len(data) < _PREAMBLE.size + _CHECKSUM_BYTES:
        raise UnusableModel("its file is cut short")
    magic, version, length = _PREAMBLE.unpack_from(data)
    if magic == _MAGIC and version > FORMAT_VERSION:
        raise UnusableModel(f"its file has format {version}, which needs a later wherenext")
    if hashlib.sha256(data[:-_CHECKSUM_BYTES]).digest() != data[-_CHECKSUM_BYTES:]:
        raise UnusableModel("its file is damaged: the checksum does not match")
    offset = _PREAMBLE.size + length
    arrays = {}
    for name, dtype, shape in json.loads(bytes(data[_PREAMBLE.size : offset])):
        offset = _aligned(offset)
        arrays[name] = np.frombuffer(data, dtype, int(np.prod(shape)), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
