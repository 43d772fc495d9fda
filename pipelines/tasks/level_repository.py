"""Removes the traces that tell which files of the repository were written last.

A file's change time and inode cannot be set, so every file of the same type as a changed one is written anew, in
order. Modification times are kept, to the second, since a newer one makes some packages rebuild.
"""

from __future__ import annotations

import json
import os
import shutil
import sys

suffixes = {os.path.splitext(name)[1] for name in json.load(sys.stdin)}
for directory, folders, files in os.walk("."):
    if "__pycache__" in folders:
        folders.remove("__pycache__")
        shutil.rmtree(os.path.join(directory, "__pycache__"))
    folders.sort()
    for path in sorted(os.path.join(directory, name) for name in files):
        if os.path.splitext(path)[1] in suffixes and not os.path.islink(path):
            mtime = int(os.stat(path).st_mtime)
            shutil.copy(path, path + ".new")
            os.replace(path + ".new", path)
            os.utime(path, (mtime, mtime))
    os.utime(directory, (0, 0))
print("null")
