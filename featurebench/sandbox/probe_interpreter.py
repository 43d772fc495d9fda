"""Prints what the host needs to know about this interpreter, as one line of JSON."""

import json
import os
import platform
import site
import sys

print(
    json.dumps(
        {
            "executable": sys.executable,
            "version": list(sys.version_info[:2]),
            "system": sys.platform,
            "machine": platform.machine(),
            "libc": platform.libc_ver()[0],
            "locations": [sys.prefix, sys.base_prefix] + [entry for entry in sys.path if os.path.isabs(entry)],
            "userBase": site.getuserbase() if site.getusersitepackages() in sys.path else None,
            "env": dict(os.environ),
        }
    )
)
