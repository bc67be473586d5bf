"""Write files so that a failure leaves the earlier ones whole."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    with replacing_all([Path(path)]) as (draft,), draft.open("wb") as file:
        yield file


@contextmanager
def replacing_all(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Drafts to write. Once they are complete, all take the places of `paths`, or none does."""
    targets = [path.resolve() for path in paths]
    for target in targets:
        if not target.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {target}: its folder does not exist.")
    drafts = [_beside(target) for target in targets]
    try:
        for draft, target in zip(drafts, targets, strict=True):
            draft.touch(exist_ok=False)
            if target.exists():  # As private as the earlier file, from its first byte.
                draft.chmod(target.stat().st_mode | 0o600)
        yield drafts
        for draft, target in zip(drafts, targets, strict=True):
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
        _swap(drafts, targets)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _swap(drafts: list[Path], targets: list[Path]) -> None:
    # The last file needs no copy, since nothing can fail after it.
    copies = {target: _beside(target) for target in targets[:-1] if target.exists()}
    try:
        for target, copy in copies.items():
            shutil.copy2(target, copy)
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)
    except OSError as error:
        advice = "Close it if another program has it open. No file was changed"
        raise OSError(error.errno, f"{error.strerror}. {advice}", str(target)) from error
    finally:
        if any(draft.exists() for draft in drafts):
            _undo([t for d, t in zip(drafts, targets, strict=True) if not d.exists()], copies)
        for copy in copies.values():
            copy.unlink(missing_ok=True)


def _undo(replaced: list[Path], copies: dict[Path, Path]) -> None:
    for target in replaced:
        if target in copies:
            copies[target].replace(target)
        else:
            target.unlink()


def _beside(target: Path) -> Path:
    return target.with_name(f".{uuid.uuid4().hex}.part")
