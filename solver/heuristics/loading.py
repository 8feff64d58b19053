"""Loads a user's estimate, with its source, so that it can be hashed and sent to any worker."""

import hashlib
import importlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Self

USERS_NAME = re.compile(r"\w+(\.\w+)*:\w+")  # MODULE:FUNCTION

Sources = dict[str, tuple[str, bytes]]  # each module's file and text


class EstimateError(ValueError):
    """A user's estimate cannot be loaded or compiled, or a board has shown it to be faulty."""

    @classmethod
    def on_board(cls, estimate: "UserEstimate", what: str, board: str) -> Self:
        return cls(f"the {estimate.role} {estimate.name} {what} for the board {board}")


@dataclass(frozen=True)
class UserEstimate:
    name: str
    sources: tuple[tuple[str, tuple[str, bytes]], ...]
    role: str = "heuristic"  # what messages call it

    @property
    def hash(self) -> str:
        texts = [(module, text.replace(b"\r\n", b"\n")) for module, (_, text) in self.sources]
        return hashlib.sha256(repr(texts).encode()).hexdigest()[:12]

    def function_for(self, goal: str) -> Any:
        with _imported(self.name, self.role, dict(self.sources)) as make:
            return make(goal)

    def cause_of(self, error: BaseException) -> str:
        return _cause(error, dict(self.sources))


def load_estimate(name: str, role: str = "heuristic") -> UserEstimate:
    """Imports MODULE, from the working folder or as installed, and so runs its code."""
    sources: Sources = {}
    with _imported(name, role, sources):
        return UserEstimate(name, tuple(sorted(sources.items())), role)


def _cause(error: BaseException, sources: Sources) -> str:
    """With the last of the user's own lines that led to it."""
    files = {file for file, _ in sources.values()}
    own = [at for at in traceback.extract_tb(error.__traceback__) if at.filename in files]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


class _Importer:
    """Serves from `sources` the named package and the working folder's modules, adding new ones."""

    def __init__(self, package: str, sources: Sources) -> None:
        self._package, self._sources = package, sources

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._sources:
            top = name.partition(".")[0]
            folders = [os.getcwd(), *(sys.path if top == self._package else ())]
            is_own = not path or top == self._package or top in self._sources
            spec = PathFinder.find_spec(name, path or folders) if is_own else None
            if spec is None or not (spec.origin or "").endswith(".py"):
                return spec if top == self._package else None
            self._sources[name] = str(spec.origin), Path(str(spec.origin)).read_bytes()
        file = self._sources[name][0]
        inside = [os.path.dirname(file)] if file.endswith("__init__.py") else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=inside)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file, text = self._sources[module.__name__]
        exec(compile(text, file, "exec"), vars(module))


@contextmanager
def _imported(name: str, role: str, sources: Sources) -> Iterator[Callable[[str], Any]]:
    """Imports afresh, and leaves `sys.modules` as it was, so that an edit is always seen."""
    module, function = name.split(":")
    package = module.partition(".")[0]

    def take_out() -> dict[str, ModuleType]:
        return {
            each: sys.modules.pop(each)
            for each, loaded in list(sys.modules.items())
            if each in sources
            or each.partition(".")[0] == package
            or getattr(loaded, "__dict__", {}).get("__file__") == os.path.abspath(f"{each}.py")
        }

    importer, hidden = _Importer(package, sources), take_out()
    sys.meta_path.insert(0, importer)
    importlib.invalidate_caches()
    try:
        yield getattr(importlib.import_module(module), function)
    except (Exception, SystemExit) as error:
        cause = _cause(error, sources)
        raise EstimateError(f"the {role} {name} cannot be loaded: {cause}") from None
    finally:
        sys.meta_path.remove(importer)
        take_out()
        sys.modules.update(hidden)
