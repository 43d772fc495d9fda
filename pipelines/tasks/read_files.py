"""Prints the content, mode and modification time of those of the given files that exist."""

import base64
import json
import sys
from pathlib import Path

answer = {
    str(name): {
        "content": base64.b64encode(path.read_bytes()).decode(),
        "mode": path.stat().st_mode & 0o777,
        "mtime": int(path.stat().st_mtime),
    }
    for name in json.load(sys.stdin)
    if (path := Path(name)).is_file()
}
json.dump(answer, sys.stdout)
