"""A task's user functions and nodes: objects, or references such as `module:name` and `file.py:name`."""

import ast
import pkgutil
import runpy
import sys
from collections.abc import Iterable, Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.registry import is_importable


def _validate_code(code: Any) -> Any:
    if isinstance(code, str):
        if not all(_split_reference(code)):
            raise ValueError(f"{code!r} is not a name such as helpers.py:greet or my_package.helpers:greet")
    elif not (code is None or callable(code) or hasattr(code, "invoke")):
        raise ValueError("expected a function, a LangGraph node or the name of one")
    return code


Code: TypeAlias = Annotated[Any, AfterValidator(_validate_code)]


def get_callable_name(code: Code) -> str:
    """Return the `module:name` reference of `code`. One with `<`, as for a lambda, cannot be loaded."""
    if isinstance(code, str):
        return code
    if hasattr(code, "__qualname__") and not hasattr(code, "__self__"):
        return f"{code.__module__}:{code.__qualname__}"
    return f"{type(code).__module__}:<{type(code).__name__}>"


def make_absolute_reference(code: Code, task_file: Path, namespace: Mapping[str, Any]) -> str:
    """Return a reference to `code` that is valid in any working directory and process.

    `namespace` contains the globals of `task_file`.

    Raises:
        InputError: `code` has no top-level name.
    """
    if defined_name := next(
        (name for name, value in namespace.items() if value is code and not isinstance(code, str)), None
    ):
        return f"{task_file.resolve()}:{defined_name}"
    source, name = _split_reference(get_callable_name(code))
    if "<" in source + name:
        raise InputError(f"{task_file}: Give {name} a name at the top level of the file.")
    return f"{(task_file.parent / source).resolve() if source.endswith('.py') else source}:{name}"


def resolve_file_reference(code: Code, directory: Path) -> Code:
    """Return `code` with an absolute path if it references a file relative to `directory`, else unchanged."""
    if isinstance(code, str):
        source, name = _split_reference(code)
        if source.endswith(".py") and (directory / source).is_file():
            return f"{directory / source}:{name}"
    return code


def find_load_error(code: Code) -> str | None:
    """Return why `code` cannot be loaded, or None if no cause is found without executing it."""
    if not isinstance(code, str):
        return None
    source, name = _split_reference(code)
    if "<" in code:
        return f"{name} has no importable name. Pass the task itself, in Python."
    if source.endswith(".py"):
        return _check_source(Path(source), name) if Path(source).is_file() else f"There is no file {source}."
    if not is_importable(source):
        return f"There is no module {source}."
    return None if source in sys.modules else _check_module(source, name)


def _check_module(module: str, name: str) -> str | None:
    """Check the source of `module` without importing it or its packages, if it is in a plain directory."""
    package, *submodules = module.split(".")
    spec = PathFinder.find_spec(package)
    for submodule in submodules:
        if spec is None or not spec.origin or not spec.submodule_search_locations:
            return None
        spec = PathFinder.find_spec(submodule, spec.submodule_search_locations)
    if spec and spec.origin and spec.origin.endswith(".py") and Path(spec.origin).is_file():
        return _check_source(Path(spec.origin), name.partition(".")[0])
    return None


def _check_source(path: Path, name: str) -> str | None:
    """Return an error message if the file at `path` does not parse, or nothing in it can bind `name`."""
    try:
        tree = ast.parse(path.read_bytes(), path)
    except (SyntaxError, ValueError, OSError) as error:
        return f"Cannot load {path}:{name}: {type(error).__name__}: {error}"
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.Name(ctx=ast.Store()) | ast.Name(id="globals" | "vars" | "exec"):
                names.add(node.id)
    if names & {name, "*", "__getattr__", "globals", "vars", "exec"}:  # the others bind names at run time
        return None
    return str(
        make_unknown_name_error(f"function in {path}:", name, (bound for bound in names if bound[0] != "_"))
    )


def load_callables(names: Iterable[str]) -> dict[str, Any]:
    """Return the object for each reference in `names`. Each file is executed once.

    Raises:
        InputError: A reference is undefined, or its module raises an exception.
    """
    files: dict[str, dict[str, Any]] = {}
    callables = {}
    for code in dict.fromkeys(names):
        if message := find_load_error(code):
            raise InputError(message)
        source, name = _split_reference(code)
        try:
            if not source.endswith(".py"):
                callables[code] = pkgutil.resolve_name(code)
                continue
            if source not in files:
                files[source] = runpy.run_path(source)
        except (Exception, SystemExit) as error:
            raise InputError(f"Cannot load {code}: {type(error).__name__}: {error}") from error
        if name not in files[source]:
            raise make_unknown_name_error(
                f"function in {source}:",
                name,
                (defined_name for defined_name in files[source] if defined_name[0] != "_"),
            )
        callables[code] = files[source][name]
    return callables


def _split_reference(code: str) -> tuple[str, str]:
    source, _, name = code.rpartition(":")
    return source, name
