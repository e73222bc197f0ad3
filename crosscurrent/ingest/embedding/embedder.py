"""Texts to vectors, with the lightest runtime that a model allows."""

import hashlib
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np

from crosscurrent.errors import UserError
from crosscurrent.ingest.language.cleaning import clean

_ALIASES = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
_MODEL_SUFFIXES = (".safetensors", ".bin", ".json", ".model")
_READ_CHARACTERS = 20_000  # more than any usual model's window holds


class Encoder(Protocol):
    dimension: int

    def encode(self, texts: list[str]) -> np.ndarray: ...


def model_name(name_or_folder: str) -> str:
    """Return what a run records. An alias and the name it stands for are one model."""
    return _ALIASES.get(name_or_folder.lower(), name_or_folder)


class Embedder:
    """Turns texts into vectors.

    `name_or_folder` is "english", "multilingual", a model's name on Hugging Face, or a folder that holds one.

    `revision` says exactly which model was loaded: its commit on Hugging Face, or a hash of a folder's files. Given
    the revision that a run recorded, that model is loaded or none, since another's vectors mean other things.
    """

    def __init__(
        self, name_or_folder: str, *, revision: str | None = None, threads: int | None = None, gpu: bool = False
    ) -> None:
        self.name = model_name(name_or_folder)
        require_extra("embeddings")
        from crosscurrent.ingest.embedding import bert

        if folder := _folder(self.name):
            self.revision = _hash_files(folder)
            if revision not in (None, self.revision):
                raise UserError(
                    f"the embedding model in {folder} has changed since this run began. "
                    "Put the earlier one back, or choose a new output."
                )
        else:
            folder = _download(self.name, bert.FILES, revision)
            self.revision = folder.name  # the cache names a snapshot after its commit
        self._encoder: Encoder
        if layout := bert.read_layout(folder):
            self._encoder = bert.load_encoder(folder, layout, threads, gpu)
        else:
            self._encoder = _SentenceTransformer(self.name, self.revision, threads, gpu)
        self.dimension = self._encoder.dimension

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Return float32 [len(texts), dimension], in rows of unit length. Links, handles and markup are left out."""
        row_of: dict[str, int] = {}
        rows = [row_of.setdefault(" ".join(clean(text[:_READ_CHARACTERS]).split()), len(row_of)) for text in texts]
        if not rows:
            return np.zeros((0, self.dimension), np.float32)
        vectors = self._encoder.encode(list(row_of)).astype(np.float32)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))[rows]


class _SentenceTransformer:
    def __init__(self, name: str, revision: str, threads: int | None, gpu: bool) -> None:
        if not find_spec("sentence_transformers"):
            raise UserError(f"the model {name} is not a plain BERT, so it needs: pip install sentence-transformers")
        import torch
        from sentence_transformers import SentenceTransformer

        if threads:
            torch.set_num_threads(threads)
        try:
            folder, device = _folder(name), None if gpu else "cpu"
            self._model = SentenceTransformer(str(folder or name), revision=None if folder else revision, device=device)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot load the embedding model {name}: {_first_line(error)}") from error
        self.dimension = self.encode([""]).shape[1]

    def encode(self, texts: list[str]) -> np.ndarray:
        return self._model.encode(texts, show_progress_bar=False)


def require_extra(setting: str) -> None:
    if missing := [module for module in _EXTRA if not find_spec(module)]:
        raise UserError(f"the setting {setting} needs {', '.join(missing)}: pip install 'crosscurrent[embeddings]'")


def locate_model(name: str, files: Sequence[str], setting: str) -> Path:
    """Return the folder that holds a model's files, downloading them if need be."""
    return _folder(name) or _download(name, files, None, setting)


def _folder(name: str) -> Path | None:
    path = Path(name).expanduser()
    return path if path.is_dir() else None


def _hash_files(folder: Path) -> str:
    """Hash the weights and what describes them. Notes, and hidden folders such as .git, may change."""
    digest = hashlib.sha256()
    for path in sorted(path.relative_to(folder) for path in folder.rglob("*") if path.suffix in _MODEL_SUFFIXES):
        if not any(part.startswith(".") for part in path.parts) and (folder / path).is_file():
            with (folder / path).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def _download(name: str, files: Sequence[str], revision: str | None, setting: str = "embeddings") -> Path:
    """Download a model unless it is cached, so that it neither changes under a run nor needs the network."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in files]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(files)))
    except Exception as error:  # the hub's errors, and its HTTP client's, share no base
        if revision:
            raise UserError(
                f"this run began with revision {revision} of the embedding model {name}, which is not in this "
                f"machine's cache and could not be downloaded ({_first_line(error)})"
            ) from error
        aliases = '"multilingual", ' * (setting == "embeddings")
        raise UserError(
            f'{setting} = {name!r} is not "english", {aliases}a folder, or a model that could be downloaded '
            f"from Hugging Face ({_first_line(error)})"
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
