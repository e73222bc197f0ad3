"""Runs a BERT sentence model on ONNX Runtime, straight from its published weights."""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import tokenizers
from safetensors import SafetensorError
from safetensors.numpy import load_file

from crosscurrent.errors import UserError
from crosscurrent.ingest.embedding.graph import encoder_graph

log = logging.getLogger(__name__)

_WEIGHTS, _TOKENIZER = "model.safetensors", "tokenizer.json"
_DESCRIPTIONS = ("config.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
FILES = (_WEIGHTS, _TOKENIZER, *_DESCRIPTIONS)

_TOKENS_A_BATCH = 512
_GPU = "CUDAExecutionProvider"


class Layout(NamedTuple):
    config: dict[str, Any]
    longest: int  # tokens
    lower_case: bool
    first_token_only: bool  # else the mean of all


def read_layout(folder: Path) -> Layout | None:
    """Read a model's layout, or return None unless it is a BERT followed by nothing but pooling."""
    if not all((folder / name).is_file() for name in FILES):
        return None
    config, modules, sentence, pooling = (json.loads((folder / name).read_bytes()) for name in _DESCRIPTIONS)
    modes = [key for key, used in pooling.items() if key.startswith("pooling_mode_") and used]
    if (
        (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu")
        or config.get("position_embedding_type", "absolute") != "absolute"
        or any(not module["type"].endswith(("Transformer", "Pooling", "Normalize")) for module in modules)
        or modes not in (["pooling_mode_mean_tokens"], ["pooling_mode_cls_token"])
    ):
        return None
    longest = min(sentence.get("max_seq_length") or 512, config["max_position_embeddings"])
    return Layout(config, longest, sentence.get("do_lower_case", False), modes == ["pooling_mode_cls_token"])


class BertEncoder:
    """Runs BERT on batches of one length, so nothing is padded and a vector depends on its own text alone."""

    def __init__(
        self, weights: Mapping[str, np.ndarray], tokenizer: str, layout: Layout, threads: int | None, gpu: bool
    ) -> None:
        """Load the encoder. `tokenizer` is the text of a tokenizer.json."""
        self._layout, self._tokenizer = layout, _load_tokenizer(tokenizer, layout.longest)
        self.dimension: int = layout.config["hidden_size"]
        self._words = weights["embeddings.word_embeddings.weight"]
        self._places = weights["embeddings.position_embeddings.weight"].astype(np.float32)
        self._places += weights["embeddings.token_type_embeddings.weight"][0]
        if gpu and _GPU not in onnxruntime.get_available_providers():
            log.warning("Embedding on the CPU: a GPU needs onnxruntime-gpu, installed in place of onnxruntime")
            gpu = False
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the samplers need the cores
        graph = encoder_graph(weights, layout.config, quantised=not gpu)
        self._session = onnxruntime.InferenceSession(graph, options, [_GPU] * gpu + ["CPUExecutionProvider"])

    def encode(self, texts: list[str]) -> np.ndarray:
        by_length = defaultdict(list)
        for row, text in enumerate(map(str.lower, texts) if self._layout.lower_case else texts):
            ids = np.array(self._tokenizer.encode(text).ids, np.int32)
            if len(ids):  # a tokeniser that adds no tokens of its own leaves an empty text with none
                by_length[len(ids)].append((row, ids))
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        for length, alike in by_length.items():
            size = max(1, _TOKENS_A_BATCH // length)
            for start in range(0, len(alike), size):
                rows, batch = zip(*alike[start : start + size], strict=True)
                (states,) = self._session.run(None, {"input": self._words[np.stack(batch)] + self._places[:length]})
                vectors[list(rows)] = states[:, 0] if self._layout.first_token_only else states.mean(axis=1)
        return vectors


def load_encoder(folder: Path, layout: Layout, threads: int | None, gpu: bool) -> BertEncoder:
    try:
        weights = {name.removeprefix("bert."): array for name, array in load_file(folder / _WEIGHTS).items()}
        return BertEncoder(weights, (folder / _TOKENIZER).read_text("utf-8"), layout, threads, gpu)
    except (SafetensorError, ValueError, TypeError) as error:
        raise UserError(f"cannot load the embedding model in {folder}: {error}") from error


def _load_tokenizer(text: str, longest: int) -> Any:
    tokenizer: Any = tokenizers.Tokenizer.from_str(text)
    if hasattr(tokenizer, "compile"):
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(longest)
        return tokenizer.compile()
    # Before version 1.0, which sentence-transformers does not yet allow beside it.
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    return tokenizer
