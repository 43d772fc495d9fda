"""Compiles sources that are not on disk into the bytecode that an import would cache for them."""

from __future__ import annotations

import base64
import importlib.util
import json
import marshal
import os
import struct
import sys


def bytecode(name: str, source: bytes, mtime: int) -> bytes:
    try:
        code = compile(source, os.path.abspath(name), "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        # An empty cache file is ignored, so the import fails as it should and no older bytecode runs instead.
        return b""
    header = importlib.util.MAGIC_NUMBER + struct.pack("<III", 0, mtime & 0xFFFFFFFF, len(source))
    return header + marshal.dumps(code)


json.dump(
    [
        {
            "name": importlib.util.cache_from_source(file["name"]),
            "content": base64.b64encode(
                bytecode(file["name"], base64.b64decode(file["content"]), file["mtime"])
            ).decode(),
        }
        for file in json.load(sys.stdin)
    ],
    sys.stdout,
)
