"""Named arrays as the bytes of an uncompressed NumPy .npz archive."""

import io
import math
import tokenize
import zipfile

import numpy as np

from speciate.compiled.arrays import Array


def pack(arrays: dict[str, Array]) -> memoryview:
    """The archive of these arrays."""
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    return archive.getbuffer()


def unpack(content: bytes) -> dict[str, Array]:
    """The arrays, which take no more memory than `content`. Damage raises `ValueError`."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > len(content):
                raise ValueError("The members are compressed, or overlap.")
            return {m.filename.removesuffix(".npy"): _array(archive, m) for m in members}
    # The zip and .npy readers have many ways to say that they cannot go on.
    except (
        zipfile.BadZipFile,
        tokenize.TokenError,
        EOFError,
        OverflowError,
        RuntimeError,
        SyntaxError,
        TypeError,
    ) as error:
        raise ValueError(error) from None


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    if member.compress_type != zipfile.ZIP_STORED:
        raise ValueError("A member is compressed.")
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # NumPy would set aside whatever the header claims before it reads any of it.
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError("A header disagrees with its data.")
        file.seek(0)
        return np.asarray(np.lib.format.read_array(file, allow_pickle=False), order="C")
