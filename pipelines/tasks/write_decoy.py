"""Rewrites the code around given lines so that it does the same, but its text, syntax tree and bytecode differ.

Two changes are made. Names and constants are put in parentheses, which is checked to leave the syntax tree as it
was. Each function then gets a first statement with no effect, which uses no variable and adds no branch.
"""

from __future__ import annotations

import ast
import base64
import itertools
import json
import sys
import zlib
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
METHODS = "lower upper strip split title encode isdigit splitlines".split()


def first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return min([node.lineno, *(decorator.lineno for decorator in decorators)])


def touches(node: ast.stmt, lines: list[int]) -> bool:
    return any(first_line(node) <= line <= (node.end_lineno or 0) for line in lines)


def touched_statements(body: list[ast.stmt], lines: list[int]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from touched_statements(node.body, lines)
        elif touches(node, lines):
            yield node


def operands(node: ast.AST) -> Iterator[ast.expr]:
    # Not docstrings, nor the insides of f-strings and match patterns, where parentheses would mean something.
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)):
        yield node
    elif not isinstance(node, (ast.JoinedStr, getattr(ast, "pattern", ast.JoinedStr))):
        for child in ast.iter_child_nodes(node):
            yield from operands(child)


class Text:
    def __init__(self, source: bytes) -> None:
        self.source = source
        # It differs from one decoy to the next, so that no one test recognises them all.
        seed = zlib.crc32(source)
        self.idle = f'"{seed:x}".{METHODS[seed % len(METHODS)]}()'.encode()
        self.starts = [0, 0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]

    def start(self, node: ast.expr | ast.stmt) -> int:
        return self.starts[node.lineno] + node.col_offset

    def end(self, node: ast.expr | ast.stmt) -> int:
        return self.starts[node.end_lineno or 0] + (node.end_col_offset or 0)

    def inserting(self, insertions: list[tuple[int, bytes]]) -> bytes:
        result = bytearray(self.source)
        for offset, text in sorted(insertions, reverse=True):
            result[offset:offset] = text
        return bytes(result)


def parenthesised(source: bytes, lines: list[int]) -> bytes:
    tree, text = ast.parse(source), Text(source)
    nodes = [operand for node in touched_statements(tree.body, lines) for operand in operands(node)]
    result = text.inserting([pair for node in nodes for pair in ((text.start(node), b"("), (text.end(node), b")"))])
    try:
        return result if ast.dump(ast.parse(result)) == ast.dump(tree) else source
    except SyntaxError:
        return source


def idle_statement(function: ast.FunctionDef | ast.AsyncFunctionDef, text: Text) -> tuple[int, bytes]:
    body = function.body[1:] if ast.get_docstring(function) is not None else function.body
    if not body:
        return text.end(function.body[0]), b"; " + text.idle
    line = text.starts[first_line(body[0])]
    indent = text.source[line : line + body[0].col_offset]
    return (line, indent + text.idle + b"\n") if indent.isspace() else (text.start(body[0]), text.idle + b"; ")


def rewrite(source: bytes, lines: list[int]) -> bytes:
    text = Text(parenthesised(source, lines))
    functions = [node for node in ast.walk(ast.parse(text.source)) if isinstance(node, FUNCTIONS)]
    insertions = [idle_statement(function, text) for function in functions if touches(function, lines)]
    result = text.inserting(insertions or [(len(text.source), b"\n" + text.idle + b"\n")])
    compile(result, "decoy", "exec", dont_inherit=True)
    return result


def answer(content: str, lines: list[int]) -> str | None:
    try:
        return base64.b64encode(rewrite(base64.b64decode(content), lines)).decode()
    except (SyntaxError, ValueError, RecursionError):
        return None


json.dump([answer(file["content"], file["lines"]) for file in json.load(sys.stdin)], sys.stdout)
