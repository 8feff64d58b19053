"""Settings that are declared once and serve the flags, the TOML file, the API and the manifest."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field, fields, replace
from functools import cache
from typing import Any, Self, get_args, get_origin

from pipeline.errors import UsageError
from solver.settings import checked

ConfigPath = str | os.PathLike[str]

MAX_CONFIG_BYTES = 2**20

# No setting has a dot in its name, and tomllib's time and memory grow with their square. What looks
# like such a key may be a comment or text, so a few are left for tomllib to judge.
_MAX_DOTS_IN_KEYS = 200
_KEY = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DOTTED_KEY = re.compile(
    rf"(?:^|[\[{{,])(?=((?:{_KEY}\.){{2,{_MAX_DOTS_IN_KEYS + 1}}}))", re.MULTILINE
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    _: KW_ONLY
    metavar: str | None = None
    choices: Sequence[str] = ()
    minimum: float = 0
    maximum: float = 2**63 - 1
    short: str | None = None
    as_flag: Callable[[Any], Any] = lambda value: value  # for what Python or TOML spell otherwise
    # These three come from the field that holds it.
    name: str = ""
    kind: type = str
    repeatable: bool = False

    def checked(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        rule = self.kind, self.choices, self.minimum, self.maximum
        values = value if self.repeatable and isinstance(value, list | tuple | range) else [value]
        try:
            values = tuple(checked(flag(self.name), self.as_flag(each), *rule) for each in values)
        except ValueError as error:
            raise UsageError(str(error)) from None
        return values if self.repeatable else values[0]


def option(default: Any, help: str, **rules: Any) -> Any:
    """A field of an `Options`: a bool, int, float or str, maybe `| None`, or a tuple of them."""
    return field(default=default, metadata={"option": Option(default, help, **rules)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Subclass it as a frozen dataclass whose fields are made by `option`."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        return {
            each.name: replace(
                each.metadata["option"],
                name=each.name,
                kind=(get_args(each.type) or [each.type])[0],
                repeatable=get_origin(each.type) is tuple,
            )
            for each in fields(cls)
        }

    @classmethod
    def load(cls, config: ConfigPath | None = None, **given: Any) -> Self:
        """The defaults, then the TOML file, then whatever is given and not None."""
        return cls(**gather(config, given, cls)[0])

    def as_dict(self) -> dict[str, Any]:
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
        }


def gather(
    config: ConfigPath | None, given: Mapping[str, Any], *classes: type[Options]
) -> list[dict[str, Any]]:
    """The arguments for each class; a name goes to the first class that declares it."""
    owners = {name: owner for owner in reversed(classes) for name in owner.declared()}
    declared = {name: owner.declared()[name] for name, owner in owners.items()}
    values = {} if config is None else _read_config(config, declared)
    for name, value in given.items():
        _check_known(name, declared)
        if value is not None and not (isinstance(value, tuple) and not value):
            values[name] = value
    return [
        {name: value for name, value in values.items() if owners[name] is owner}
        for owner in classes
    ]


def _check_known(name: str, known: Iterable[str]) -> None:
    if name in known:
        return
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(sorted(known))}"
    raise UsageError(f"there is no setting {name[:100]!r}; {hint}")


def _read_config(path: ConfigPath, declared: Mapping[str, Option]) -> dict[str, Any]:
    values = {}
    try:
        for key, value in _read_toml(path).items():
            name = key.replace("-", "_")
            if name == "overwrite":
                raise UsageError("--overwrite is a flag only, lest a restarted job erase its work")
            if name in values:
                raise UsageError(f"{key} is set twice")
            _check_known(name, declared)
            values[name] = declared[name].checked(value)
    except UsageError as error:
        raise UsageError(f"{os.fspath(path)}: {error}") from None
    return values


def _read_toml(path: ConfigPath) -> dict[str, Any]:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UsageError(f"a config file holds at most {MAX_CONFIG_BYTES:,} bytes")
        text = data.decode(json.detect_encoding(data))
        _refuse_dotted_keys(text)
        return tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"cannot read the config file: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"not valid TOML: {error}") from None


def _refuse_dotted_keys(text: str) -> None:
    dots = 0
    for key in _DOTTED_KEY.finditer(text):
        if (dots := dots + key[1].count(".")) > _MAX_DOTS_IN_KEYS:
            line = text.count("\n", 0, key.start()) + 1
            raise UsageError(f"line {line} has a key with dots, and no setting's name has one")
