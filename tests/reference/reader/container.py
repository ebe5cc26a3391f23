"""The bytes of a file: its preamble, header and arrays."""

import json
import math
import struct
import zlib
from pathlib import Path

import numpy as np


def padded(size):
    return math.ceil(size / 64) * 64


def read(path):
    """The version, and the header with each array in the place of its description."""
    content = Path(path).read_bytes()
    version, checksum, header_size, body_size = struct.unpack("<IIQQ", content[8:32])
    body, position = content[64:], padded(header_size)
    assert content[:8] == bytes.fromhex("89 52 50 45 0d 0a 1a 0a") and content[32:64] == bytes(32)
    assert len(body) == body_size and zlib.crc32(body, version if version >= 4 else 0) == checksum

    def with_arrays(value):
        nonlocal position
        if isinstance(value, list):
            return [with_arrays(each) for each in value]
        if not isinstance(value, dict):
            return value
        if "array" not in value:
            return {name: with_arrays(each) for name, each in value.items()}
        array = np.frombuffer(body, value["array"], math.prod(value["shape"]), position)
        position += padded(array.nbytes)
        return array.reshape(value["shape"])

    header = with_arrays(json.loads(body[:header_size].decode("utf-8")))
    assert position == body_size
    return version, header
