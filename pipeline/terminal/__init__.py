"""What is printed: results on standard output, notices on standard error."""

import json
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

Notify = Callable[[str], None]


def plain(text: object) -> str:
    """A user's text with control characters spelt out, so that it cannot drive the terminal.

    Rich would still read markup in it: wrap it in `rich.text.Text` there.
    """
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in str(text)
    )


def notify(message: str) -> None:
    print("\n".join(map(plain, message.split("\n"))), file=sys.stderr, flush=True)


notify_once = cache(notify)


def print_json(summary: Any) -> None:
    print(json.dumps(summary, indent=2))


def counted(number: int, noun: str) -> str:
    """As in "1 board" and "2,000 boards"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def facts_table(facts: Iterable[tuple[str, object]], indent: int = 10) -> str:
    """A line for each name and its value. One that has no value is left out."""
    return "\n".join(f"{name:<{indent}}{plain(value)}" for name, value in facts if value)
