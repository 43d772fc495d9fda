"""Says for each of the given sources whether it compiles."""

import json
import sys


def compiles(source: str) -> bool:
    try:
        compile(source, "harness.py", "exec")
    except Exception:
        return False
    return True


json.dump([compiles(source) for source in json.load(sys.stdin)], sys.stdout)
