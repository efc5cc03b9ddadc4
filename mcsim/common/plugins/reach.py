"""The part of a user's file that can affect one of its functions.

A statement is left out only if all that it does is to define a name which the rest never uses.
"""

import ast
import re
from collections.abc import Iterable

# With these, code can reach a name without spelling it.
_REFLECTION = {"globals", "locals", "vars", "eval", "exec", "getattr", "modules", "inspect"}
_REFLECTION |= {"__import__", "importlib", "__globals__", "__dict__", "__file__"}


def _words(text: str) -> set[str]:
    """Text may name a function too, as a model's formula does."""
    return set(re.findall(r"\w+", text))


def _mentioned(statements: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in (node for statement in statements for node in ast.walk(statement)):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                names.add(name)
            case ast.Constant(value=str(text)):
                names |= _words(text)
    return names


def _calls(*nodes: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call) for node in nodes for inner in ast.walk(node))


def _defined(statement: ast.stmt, functions: set[str], used: set[str]) -> set[str] | None:
    """The names that it defines. None if it may do more, as an import that is never used does."""
    match statement:
        case ast.FunctionDef(name=name, args=arguments, decorator_list=[]) if not _calls(arguments):
            return {name}
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if not _calls(value):
            return {name}
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=name))], value=value):
            return {name} if name in functions and not _calls(value) else None
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            names = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
            return names if names <= used else None
    return None


def reached_text(text: bytes, call: str) -> bytes:
    """Text that changes with anything in the file that could change a call of this wording."""
    statements = ast.parse(text).body
    functions = {own.name for own in statements if isinstance(own, ast.FunctionDef)}
    used = _mentioned(statements)
    defined = [_defined(statement, functions, used) for statement in statements]
    reached = _words(call)
    while True:
        kept = [
            statement
            for statement, names in zip(statements, defined, strict=True)
            if names is None or names & reached
        ]
        if _mentioned(kept) <= reached:
            break
        reached |= _mentioned(kept)
    if reached & _REFLECTION:
        return text
    return "\n".join(map(ast.unparse, kept)).encode(errors="backslashreplace")
