"""Prints the first and last line of every function and method in the given files."""

from __future__ import annotations

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path


def spans(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, list[int | None]]]:
    for node in body:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            yield prefix + node.name, [first, node.end_lineno]
        elif isinstance(node, ast.ClassDef):
            yield from spans(node.body, f"{prefix}{node.name}.")


json.dump({name: dict(spans(ast.parse(Path(name).read_bytes()).body)) for name in json.load(sys.stdin)}, sys.stdout)
