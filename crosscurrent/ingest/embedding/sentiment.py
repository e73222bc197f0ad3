"""The tone of texts by a DistilBERT sentiment classifier, on the same runtime as the embedding models."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crosscurrent.errors import UserError
from crosscurrent.ingest.embedding.embedder import locate_model, require_extra

ENGLISH = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

_FILES = ("config.json", "model.safetensors", "tokenizer_config.json", "vocab.txt")
_LONGEST = 128  # tokens
_SOFTENING = 5  # these classifiers are sure even of a plain fact, so their log odds are divided by this
_BERT_NAMES = {
    "distilbert.": "",
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


class ToneEncoder:
    """Scores tone with a model: "english", a model's name on Hugging Face, or a folder that holds one."""

    def __init__(self, name_or_folder: str, threads: int | None = None) -> None:
        require_extra("tone_model")
        from safetensors.numpy import load_file

        from crosscurrent.ingest.embedding.bert import BertEncoder, Layout

        name = ENGLISH if name_or_folder.lower() == "english" else name_or_folder
        self.language = "en" if name == ENGLISH else None  # the only one that it can read, if that is known
        folder = locate_model(name, _FILES, "tone_model")
        config = (
            json.loads((folder / "config.json").read_bytes()) if all((folder / f).is_file() for f in _FILES) else {}
        )
        labels = {label.lower(): int(index) for index, label in config.get("id2label", {}).items()}
        if config.get("model_type") != "distilbert" or not {"positive", "negative"} <= labels.keys():
            raise UserError(
                f"tone_model: {name} should be a DistilBERT with the labels positive and negative, "
                f"in the files {', '.join(_FILES)}"
            )
        weights = {_as_bert(key): array for key, array in load_file(folder / "model.safetensors").items()}
        weights["embeddings.token_type_embeddings.weight"] = np.zeros((1, config["dim"]), np.float32)
        sizes = {"hidden_size": config["dim"], "num_hidden_layers": config["n_layers"]}
        sizes |= {"num_attention_heads": config["n_heads"], "layer_norm_eps": 1e-12}
        self._encoder = BertEncoder(weights, _word_pieces(folder), Layout(sizes, _LONGEST, False, True), threads, False)
        self._hidden = weights["pre_classifier.weight"].T, weights["pre_classifier.bias"]
        last = weights["classifier.weight"], weights["classifier.bias"]
        self._odds = [each[labels["positive"]] - each[labels["negative"]] for each in last]

    def valences(self, texts: Sequence[str]) -> np.ndarray:
        """Return a number for each text, on the scale of the word lists' valences."""
        row_of: dict[str, int] = {}
        rows = [row_of.setdefault(text, len(row_of)) for text in texts]
        hidden = np.maximum(self._encoder.encode(list(row_of)) @ self._hidden[0] + self._hidden[1], 0)
        return ((hidden @ self._odds[0] + self._odds[1]) / _SOFTENING)[rows]


def _as_bert(key: str) -> str:
    for own, bert in _BERT_NAMES.items():
        key = key.replace(own, bert)
    return key


def _word_pieces(folder: Path) -> str:
    """Return BERT's tokenizer as JSON, for a model that publishes only its vocabulary."""
    vocabulary = {piece: index for index, piece in enumerate((folder / "vocab.txt").read_text("utf-8").split("\n"))}
    vocabulary.pop("", None)
    lower_case = json.loads((folder / "tokenizer_config.json").read_bytes()).get("do_lower_case", True)
    cleaning = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": lower_case}
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    ends = {"cls": ["[CLS]", vocabulary["[CLS]"]], "sep": ["[SEP]", vocabulary["[SEP]"]]}
    parts = {
        "normalizer": {"type": "BertNormalizer", **cleaning},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", **ends},
        "model": {"type": "WordPiece", "vocab": vocabulary, **pieces},
    }
    return json.dumps({"version": "1.0", "added_tokens": [], **parts})
