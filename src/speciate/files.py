"""Writing a file so that readers find the old content or the new, never a part."""

import os
import shutil
import uuid
from pathlib import Path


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
