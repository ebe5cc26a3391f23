"""The model file: a fixed preamble, a JSON header, then raw arrays. docs/file-format.md specifies it."""

import contextlib
import errno
import json
import math
import os
import re
import stat
import struct
import sys
import zlib
from typing import Any

import numpy as np

from rpe._io.version import check_version
from rpe._scoring.fields import Fields, State, require
from rpe._scoring.record import ALIGNMENT, aligned_empty

MAGIC = b"\x89RPE\r\n\x1a\n"
PREAMBLE = struct.Struct("<8sIIQQ32x")  # magic, version, CRC-32 of the body, sizes of the header and the body
ARRAY_TYPES = ("<f4", "<f8", "|u1", "<i2", "<i4", "<i8")
LABEL_TYPES = r"\|b1|\|[iu]1|<[iu][248]|<f[248]|<[Mm]8\[\w{1,2}\]|str|object"


def _first_checksum(version: int) -> int:
    """What the CRC starts from. From format 4 on it is the version, so that the checksum covers that too."""
    return version if version >= 4 else 0


def _padding(size: int) -> bytes:
    return bytes(-size % ALIGNMENT)


def _encode_labels(classes: np.ndarray) -> State:
    dtype = {"U": "str", "O": "object"}.get(classes.dtype.kind, classes.dtype.newbyteorder("<").str)
    if not re.fullmatch(LABEL_TYPES, dtype):
        raise ValueError(f"Labels of dtype {classes.dtype} cannot be saved. Use strings or integers, or pickle.")
    if dtype == "object" and (others := [label for label in classes if not isinstance(label, str)]):
        raise ValueError(f"Labels such as {others[0]!r} cannot be saved. Use strings or integers, or pickle.")
    return {"dtype": dtype, "values": (classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes).tolist()}


def _decode_labels(encoded: Any, max_bytes: int) -> np.ndarray:
    fields = Fields(encoded)
    dtype, values = fields.raw("dtype", str), fields.raw("values", list)
    require(re.fullmatch(LABEL_TYPES, dtype), "the labels have an unknown dtype")
    wanted = str if dtype in ("str", "object") else {"b": bool, "f": float}.get(dtype[1], int)
    require(all(type(value) is wanted for value in values), "a label is not of the labels' dtype")
    if dtype == "str":  # NumPy pads every string to the longest
        require(4 * len(values) * max(map(len, values), default=0) <= max(max_bytes, 2**20), "the labels are too long")
    try:
        with np.errstate(over="raise"):
            return np.array(values, dtype)
    except (ArithmeticError, TypeError) as error:
        raise ValueError(f"Invalid model: the labels do not fit their dtype ({error}).") from error


def _encode(state: State) -> list[Any]:
    """The buffers that make up the body, the header first."""
    buffers: list[Any] = []

    def describe(value: Any) -> State:
        if not isinstance(value, np.ndarray):
            raise ValueError(
                f"This model holds scikit-learn objects ({type(value).__name__}), which rpe's file format cannot "
                "store. It needs pickle: use pickle.dump or joblib.dump."
            )
        buffers.extend([value.reshape(-1).view(np.uint8), _padding(value.nbytes)])
        return {"array": value.dtype.str, "shape": value.shape}

    header = {name: value for name, value in state.items() if name != "version"}
    text = json.dumps({**header, "classes": _encode_labels(state["classes"])}, default=describe).encode()
    return [text, _padding(len(text)), *buffers]


def _earlier_file(path: str | os.PathLike[str]) -> os.stat_result | None:
    """The file that saving will replace, if there is one. A rename would destroy a pipe or a device."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EISDIR if stat.S_ISDIR(status.st_mode) else errno.EINVAL, "Not a regular file")
    return status


def _inherit_access(descriptor: int, path: str, earlier: os.stat_result) -> None:
    """Gives a new file the earlier one's mode and, as far as this process may, its group and owner."""
    if sys.platform == "win32":
        os.chmod(path, stat.S_IMODE(earlier.st_mode))
    else:
        with contextlib.suppress(OSError):
            os.fchown(descriptor, -1, earlier.st_gid)
        os.fchmod(descriptor, stat.S_IMODE(earlier.st_mode))  # while the file is still this process's own
        with contextlib.suppress(OSError):
            os.fchown(descriptor, earlier.st_uid, -1)


def _sync_folder(folder: str) -> None:
    """Makes a rename last through a power cut."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder, and elsewhere one may be writable but not readable
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # the file system does not sync folders
            raise
    finally:
        os.close(descriptor)


def write(path: str | os.PathLike[str], state: State) -> None:
    body, checksum = _encode(state), _first_checksum(state["version"])
    for buffer in body:
        checksum = zlib.crc32(buffer, checksum)
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".rpe-{os.urandom(8).hex()}.tmp")
    try:
        earlier = _earlier_file(path)
        with open(temporary, "xb") as file:
            if earlier is not None:
                _inherit_access(file.fileno(), temporary, earlier)
            file.write(PREAMBLE.pack(MAGIC, state["version"], checksum, len(body[0]), sum(map(len, body))))
            file.writelines(body)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
        _sync_folder(os.path.dirname(target))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error  # names the caller's path, not ours
    finally:
        with contextlib.suppress(OSError):
            os.remove(temporary)


def _read_body(path: str | os.PathLike[str], max_bytes: int) -> tuple[int, int, np.ndarray]:
    with open(path, "rb") as file:
        size, preamble = os.fstat(file.fileno()).st_size, file.read(PREAMBLE.size)
        if not preamble or not MAGIC.startswith(preamble[: len(MAGIC)]):
            raise ValueError("It is empty." if not preamble else "It is not an rpe model file.")
        if len(preamble) < PREAMBLE.size:
            raise ValueError(f"It is truncated after {size} bytes.")
        _, version, checksum, header_size, body_size = PREAMBLE.unpack(preamble)
        check_version(version)
        if size > max_bytes:
            raise ValueError(f"It has {size:,} bytes, over the limit of {max_bytes:,}. Raise max_bytes to open it.")
        if size != PREAMBLE.size + body_size:
            problem = "truncated" if size < PREAMBLE.size + body_size else "damaged"
            raise ValueError(f"It is {problem}: it has {size:,} bytes and claims {PREAMBLE.size + body_size:,}.")
        body = aligned_empty((body_size,), np.uint8)
        is_whole = file.readinto(body.data) == body_size and not any(preamble[32:])
        if not is_whole or zlib.crc32(body.data, _first_checksum(version)) != checksum:
            raise ValueError("It is damaged: its checksum does not match.")
    return version, header_size, body


def read(path: str | os.PathLike[str], max_bytes: int) -> State:
    version, header_size, body = _read_body(path, max_bytes)
    position = header_size + len(_padding(header_size))

    def resolve(entry: State) -> Any:
        """Arrays follow one another in the header's order, so none can overlap or outgrow the file."""
        nonlocal position
        if "array" not in entry:
            return entry
        dtype, shape = entry["array"], entry.get("shape")
        require(dtype in ARRAY_TYPES, "an array has an unknown dtype")
        sound = isinstance(shape, list) and 0 < len(shape) <= 4 and all(type(n) is int and n > 0 for n in shape)
        require(sound, "an array has an impossible shape")
        assert shape is not None
        start, size = position, math.prod(shape) * np.dtype(dtype).itemsize
        require(start + size <= len(body), "an array claims more bytes than the file holds")
        position += size + len(_padding(size))
        return body[start : start + size].view(dtype).reshape(shape)

    try:
        header = json.loads(body[:header_size].tobytes().decode(), object_hook=resolve)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"Its header is not valid JSON ({error}).") from error
    require(position == len(body), "the arrays do not fill the file")
    classes = _decode_labels(Fields(header).raw("classes", dict), max_bytes)
    return {**header, "version": version, "classes": classes}
