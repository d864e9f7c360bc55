"""Reading TOML, and writing so that readers find the old content or the new, never a part."""

import contextlib
import os
import shutil
import tempfile
import tomllib
import uuid
from pathlib import Path
from typing import Any

from speciate.errors import InputError


def read_toml(path: Path, max_bytes: int) -> dict[str, Any]:
    """The table in a TOML file, which may start with a byte-order mark."""
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise InputError(f"{path} is larger than the {max_bytes // 2**20} MiB that it may take.")
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
        repr(table)  # messages quote values, which fails for endless hex numbers and dotted keys
        return table
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8, as TOML must be; save it so.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def check_writable(path: Path) -> None:
    """Refuse, before any time is spent, a path that `write_atomically` should not be given."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is read-only or not an ordinary file.")
    for stream in 1, 2:  # /dev/stdout may lead to a log, which saving would replace
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(stream)):
                raise InputError(f"Cannot write {path}: the command's own output goes there.")
    try:
        tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file at `path`, keeping its permissions and any link that points to it."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, os.fspath(path)
        ) from None  # not the draft's name
    finally:
        draft.unlink(missing_ok=True)
