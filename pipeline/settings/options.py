"""Settings that are declared once and serve the flags, the TOML file, the API and the manifest."""

import difflib
import math
import numbers
import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, get_args, get_origin

from pipeline.errors import UsageError

ConfigPath = str | os.PathLike[str]

MAX_CONFIG_BYTES = 2**20

_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
}


def option(
    default: Any,
    help: str,
    *,
    metavar: str | None = None,
    choices: Sequence[str] = (),
    minimum: float = 0,
    maximum: float = 2**63 - 1,
    short: str | None = None,
) -> Any:
    """A field of an `Options`: a bool, int, float or str, maybe `| None`.

    `tuple[kind, ...]` makes it repeatable.
    """
    about = {"help": help, "metavar": metavar, "choices": tuple(choices), "short": short}
    return field(default=default, metadata={**about, "minimum": minimum, "maximum": maximum})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Option:
    name: str
    kind: type
    repeatable: bool
    default: Any
    help: str
    metavar: str | None
    choices: tuple[str, ...]
    short: str | None
    minimum: float
    maximum: float

    def checked(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if not self.repeatable:
            return self._checked_one(value)
        values = value if isinstance(value, list | tuple | range) else [value]
        return tuple(map(self._checked_one, values))

    def _checked_one(self, value: Any) -> Any:
        accepted, description = _KINDS[self.kind]
        if not isinstance(value, accepted) or (isinstance(value, bool) and self.kind is not bool):
            raise self._refusal(description, value)
        if self.choices and value not in self.choices:
            raise self._refusal(f"one of {', '.join(self.choices)}", value)
        if self.kind in (int, float):
            self._check_range(value)
        return self.kind(value)

    def _check_range(self, value: Any) -> None:
        if isinstance(value, float) and not math.isfinite(value):
            raise self._refusal("a finite number", value)
        if value < self.minimum:
            raise self._refusal(f"at least {self.minimum:,}", value)
        if value > self.maximum:
            raise self._refusal(f"at most {self.maximum:,}", value)

    def _refusal(self, expected: str, value: Any) -> UsageError:
        return UsageError(f"{flag(self.name)} must be {expected}, not {repr(value)[:100]}")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Subclass it as a frozen dataclass whose fields are made by `option`."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {
            each.name: Option(
                name=each.name,
                kind=(get_args(each.type) or [each.type])[0],  # type: ignore[arg-type]
                repeatable=get_origin(each.type) is tuple,
                default=each.default,
                **each.metadata,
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
        is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        return tomllib.loads(data.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the config file: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"not valid TOML: {error}") from None
