"""Writing files so that an interruption leaves the old file or the new one, never a part."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from softassay.errors import InputError


def fresh_folder(parent: Path, name: str) -> Path:
    """One that does not exist yet, since what an earlier run left may have been edited."""
    folders = (parent / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(each for each in folders if not each.exists())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block ends well."""
    scratch = path.parent / f".softassay-{secrets.token_hex(4)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise InputError(
            "general.cannot_write", path=str(path), cause=error.strerror or str(error)
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()
