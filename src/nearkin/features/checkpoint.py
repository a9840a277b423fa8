"""Finding a pretrained encoder's files, and telling whether they are the ones a model used."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nearkin.features.options import TableError
from nearkin.features.progress import progress

# Settings, vocabularies and weights. Python files and pickled weights could run code.
_FILES = (
    *("config.json", "*_config.json", "1_Pooling/config.json", "model*.safetensors*"),
    *("tokenizer.json", "special_tokens_map.json", "vocab.*", "merges.txt", "*.model"),
)
_OTHER_BUILDS = ("onnx/*", "openvino/*", "coreml/*")


@dataclass(frozen=True)
class Checkpoint:
    """An encoder on this machine.

    Attributes
    ----------
    source : str
        Its name on the hub, or its folder's full path.
    revision : str or None
        The hub's commit.
    folder : Path
    """

    source: str
    revision: str | None
    folder: Path

    @property
    def kind(self) -> str:
        """Whether it reads a "text" or an "image"."""
        return "image" if (self.folder / "preprocessor_config.json").exists() else "text"

    def fingerprint(self) -> str:
        """Hash every file that has a say in the features. Only changed ones are read again."""
        digest = hashlib.sha256()
        for path in sorted({path for pattern in _FILES for path in self.folder.glob(pattern)}):
            state = path.stat()
            version = state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
            digest.update(_file_digest(path, version))
        return digest.hexdigest()

    def settings(self, name: str) -> dict[str, Any]:
        """Read one of its JSON files, if it has that one."""
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}


@lru_cache(maxsize=1024)
def _file_digest(path: Path, _version: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def find_checkpoint(source: str, revision: str | None = None) -> Checkpoint:
    """Take a folder as it is, or fetch a name from the hub unless that `revision` is cached."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise TableError(
            "A pretrained encoder needs PyTorch and Transformers, which nearkin's embed extra "
            'installs. In a clone of nearkin, run: pip install ".[embed]"'
        )
    if revision is None and Path(source).expanduser().is_dir():
        folder = Path(source).expanduser().resolve()
        found = Checkpoint(str(folder), None, folder)
    else:
        folder = _download(source, revision)
        found = Checkpoint(source, folder.name, folder)
    if not any(folder.glob("model*.safetensors")):
        raise TableError(
            f"The encoder {source!r} has no model.safetensors. Weights in other formats can run "
            "code, so they are not loaded."
        )
    return found


def _download(source: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    asked: dict[str, Any] = {"allow_patterns": list(_FILES), "ignore_patterns": list(_OTHER_BUILDS)}
    if revision:
        with suppress(OSError, ValueError):
            return Path(
                snapshot_download(source, revision=revision, local_files_only=True, **asked)
            )
    try:
        with progress("Fetching the encoder"), disable_progress_bars():
            return Path(snapshot_download(source, revision=revision, **asked))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise TableError(
            f"The encoder {source!r} is not a folder, and could not be fetched from the Hugging "
            f"Face hub: {cause}."
        ) from None
