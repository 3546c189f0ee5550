"""Load users' own code, and tell their code from installed code."""

import hashlib
import importlib
import inspect
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from collab_env.errors import InputError
from collab_env.reading import read_limited

PACKAGE = Path(__file__).resolve().parents[1]
MAX_FILE_BYTES = 64 << 20

_loaded: dict[Path, tuple[bytes, ModuleType]] = {}
_folders: set[str] = set()  # those added to sys.path for the sake of users' files
_held: ContextVar[dict[Path, bytes] | None] = ContextVar("held", default=None)


@contextmanager
def files_held() -> Iterator[None]:
    """Read each file once in this block, so that editing it during a long run does not mix two versions."""
    token = _held.set({})
    try:
        yield
    finally:
        _held.reset(token)


def is_ours(item: Any) -> bool:
    """Whether this package defines a class, a function, or an object's class."""
    home = (item if isinstance(item, type | FunctionType) else type(item)).__module__
    return str(home).startswith("collab_env.")


def is_users_module(module: ModuleType | None) -> bool:
    names = getattr(module, "__dict__", {})
    place = names.get("__file__") or next(iter(names.get("__path__") or ()), None)
    return names.get("__name__") == "__main__" or is_users_file(place)


@cache
def is_users_file(file: str | None) -> bool:
    """Whether source lies outside this package, the standard library and every folder of installed packages."""
    if not file or not os.path.isabs(file) or Path(file).suffix in (".so", ".pyd"):
        return False
    installed = [str(PACKAGE), sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    path = Path(file).resolve()
    return "site-packages" not in path.parts and not any(path.is_relative_to(Path(top).resolve()) for top in installed)


def is_reference(text: str) -> bool:
    """Whether text names code, as `file.py:Name` does. A path with a colon, such as `C:\\runs`, does not."""
    where, colon, name = text.rpartition(":")
    ends_in_a_name = colon and all(part.isidentifier() for part in name.split(".") if part)
    is_shaped_like_one = ends_in_a_name or where.endswith(".py")
    return text.endswith(".py") or (is_shaped_like_one and not os.path.exists(os.path.expanduser(text)))


def load_object(reference: str, noun: str = "object", kinds: tuple[type, ...] = (object,)) -> Any:
    """The object named by `file.py:Name` or `package.module:Name`. An error suggests only those of the `kinds`."""
    where, _, name = (f"{reference}:" if reference.endswith(".py") else reference).rpartition(":")
    found: Any = _load_file(where) if where.endswith(".py") else _import(where, reference)
    module = found
    if not name:
        if not (fitting := _defined(module, kinds)):
            raise InputError(f"{where} defines no {noun}.")
        raise InputError(f"Say which {noun} to use, as in {' or '.join(f'{where}:{each}' for each in fitting)}.")
    for part in name.split("."):
        if not hasattr(found, part):
            defined = f": {', '.join(fitting)}" if (fitting := _defined(module, kinds)) else f" no {noun}"
            raise InputError(f"{where} has nothing called {name!r}. It defines{defined}.")
        found = getattr(found, part)
    return found


def _defined(module: ModuleType, kinds: tuple[type, ...]) -> list[str]:
    """The public names of its objects of those kinds, and of the classes and functions that it did not import."""
    return [
        name
        for name, item in vars(module).items()
        if not name.startswith("_") and issubclass(item if isinstance(item, type) else type(item), kinds)
        if not isinstance(item, type | FunctionType) or item.__module__ == module.__name__
    ]


def instance_of(kind: type) -> Any:
    """An object of a class that was given in place of one."""
    try:
        inspect.signature(kind).bind()
    except TypeError as error:
        raise InputError(
            f"{kind.__name__} cannot be made without arguments ({error}). Give them defaults, or pass an object: "
            f"write `mine = {kind.__name__}(...)` in your file, and name file.py:mine."
        ) from None
    return kind()


def _load_file(where: str) -> ModuleType:
    """Run a file, unless it is unchanged since it last ran. It can import the files beside it."""
    path = Path(where).expanduser().resolve()
    source = read_held(path)
    _search(path.parent)
    if path not in _loaded or _loaded[path][0] != source:
        name = f"collab_env_user_{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        # Not through Python's cache of bytecode, which misses an edit made within the second.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        _loaded[path] = source, module
        for loaded in [module, *_modules_from(path.parent).values()]:
            cloudpickle.register_pickle_by_value(loaded)  # so that a vector env's processes get it too
    return _loaded[path][1]


def _import(name: str, reference: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"Cannot read {reference!r}: code is named as file.py:Name or package.module:Name.")
    if not name.startswith("collab_env."):
        _search(Path.cwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module exists, and an import in it failed
        raise InputError(f"There is no module {name!r}, either installed or in the current folder.") from None


def _search(folder: Path) -> None:
    """Let imports find a folder's files: after installed packages, but before those of other users' folders."""
    for other in _folders - {str(folder)}:
        for name in _modules_from(Path(other)):
            top = name.partition(".")[0]
            if (folder / f"{top}.py").exists() or (folder / top).is_dir():
                sys.modules.pop(name, None)  # two folders each have a helpers.py
    if str(folder) not in sys.path or str(folder) in _folders:
        _folders.add(str(folder))
        earlier = [entry for entry in sys.path if entry in _folders and entry != str(folder)]
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), str(folder), *earlier]
    importlib.invalidate_caches()


def _modules_from(folder: Path) -> dict[str, ModuleType]:
    """The users' modules that were imported by their path from a folder."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()}
    return {
        name: sys.modules[name]
        for name, file in files.items()
        if isinstance(file, str) and file.startswith(os.path.join(folder, name.partition(".")[0]))
        if is_users_file(file)
    }


def read_held(path: Path) -> bytes:
    held, key = _held.get(), path.absolute()
    if held is not None and key in held:
        return held[key]
    data = read_limited(path, MAX_FILE_BYTES)
    return data if held is None else held.setdefault(key, data)
