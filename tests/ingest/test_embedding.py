import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.embedding import Embedder, model_name

safetensors = pytest.importorskip("safetensors.numpy")

WORDS = ["[UNK]", "ferry", "tram", "storm", "strike", "late", "again"]
HIDDEN, HEADS, LONGEST = 32, 4, 6
TEXTS = ["ferry storm", "tram strike", "late", "tram late again", "storm ferry"]


def random_weights():
    rng = np.random.default_rng(1)
    dense = dict.fromkeys(["self.query", "self.key", "self.value", "output.dense"], (HIDDEN, HIDDEN))
    layer = {f"attention.{name}": shape for name, shape in dense.items()}
    layer |= {"intermediate.dense": (64, HIDDEN), "output.dense": (HIDDEN, 64)}
    layer |= dict.fromkeys(["attention.output.LayerNorm", "output.LayerNorm"], (HIDDEN,))
    shapes = {f"encoder.layer.{number}.{name}": shape for number in range(2) for name, shape in layer.items()}
    shapes |= {f"embeddings.{name}_embeddings": (8, HIDDEN) for name in ("word", "position", "token_type")}
    shapes["embeddings.LayerNorm"] = (HIDDEN,)
    weights = {f"{name}.weight": rng.normal(len(shape) == 1, 0.15, shape) for name, shape in shapes.items()}
    weights |= {f"{name}.bias": rng.normal(0, 0.05, shape[0]) for name, shape in shapes.items()}
    return {name: array.astype(np.float32) for name, array in weights.items()}


WEIGHTS = random_weights()


def save_model(folder, model_type="bert", pooling="mean_tokens"):
    sizes = {"hidden_size": HIDDEN, "num_attention_heads": HEADS, "num_hidden_layers": 2, "max_position_embeddings": 8}
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    files = {
        "config.json": {"model_type": model_type, "hidden_act": "gelu", "layer_norm_eps": 1e-12, **sizes},
        "modules.json": [{"type": f"sentence_transformers.models.{name}"} for name in ("Transformer", "Pooling")],
        "sentence_bert_config.json": {"max_seq_length": LONGEST},
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "Whitespace"},
            "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
        },
    }
    (folder / "1_Pooling").mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    safetensors.save_file(WEIGHTS, folder / "model.safetensors")
    return str(folder)


def exact_states(text):
    def dense(name, states):
        return states @ WEIGHTS[f"{name}.weight"].T + WEIGHTS[f"{name}.bias"]

    def norm(name, states):
        standard = (states - states.mean(1, keepdims=True)) / states.std(1, keepdims=True)
        return standard * WEIGHTS[f"{name}.LayerNorm.weight"] + WEIGHTS[f"{name}.LayerNorm.bias"]

    ids = [WORDS.index(word) for word in text.split()]
    rows = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    states = norm("embeddings", sum(WEIGHTS[f"embeddings.{kind}_embeddings.weight"][rows[kind]] for kind in rows))
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        query, key, value = (
            dense(f"{layer}.attention.self.{part}", states).reshape(len(ids), HEADS, -1)
            for part in ("query", "key", "value")
        )
        attention = np.exp(np.einsum("ihd,jhd->hij", query, key) / math.sqrt(HIDDEN / HEADS))
        attended = np.einsum("hij,jhd->ihd", attention / attention.sum(2, keepdims=True), value).reshape(len(ids), -1)
        states = norm(f"{layer}.attention.output", states + dense(f"{layer}.attention.output.dense", attended))
        wide = dense(f"{layer}.intermediate.dense", states)
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        states = norm(f"{layer}.output", states + dense(f"{layer}.output.dense", wide))
    return states


@pytest.fixture
def embedder(tmp_path):
    return Embedder(save_model(tmp_path), threads=1)


@pytest.mark.parametrize(("pooling", "tokens"), [("mean_tokens", slice(None)), ("cls_token", slice(1))])
def test_vectors_match_an_exact_bert(tmp_path, pooling, tokens):
    vectors = Embedder(save_model(tmp_path, pooling=pooling)).embed(TEXTS)
    exact = np.array([exact_states(text)[tokens].mean(0) for text in TEXTS])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, exact / np.linalg.norm(exact, axis=1, keepdims=True), atol=0.02)


def test_a_vector_does_not_depend_on_its_batch(embedder):
    np.testing.assert_allclose(embedder.embed(TEXTS * 2), [embedder.embed([text])[0] for text in TEXTS * 2], atol=1e-6)


def test_links_and_what_passes_the_models_window_are_left_out(embedder):
    plain, noisy = embedder.embed(["ferry " * LONGEST, "@desk https://a.example " + "ferry " * LONGEST + "tram " * 99])
    np.testing.assert_allclose(plain, noisy, atol=1e-6)


def test_no_text_and_empty_text(embedder):
    assert embedder.embed([]).shape == (0, HIDDEN)
    assert np.isfinite(embedder.embed(["", "ferry"])).all()


def test_an_alias_and_its_model_have_one_name():
    assert model_name("English") == model_name("sentence-transformers/all-MiniLM-L6-v2") != "english"


@pytest.mark.parametrize(
    ("missing", "model_type", "advice"),
    [
        ("onnxruntime", "bert", r"crosscurrent\[embeddings\]"),
        ("sentence_transformers", "mpnet", "sentence-transformers"),
    ],
)
def test_a_missing_library_says_what_to_install(tmp_path, monkeypatch, missing, model_type, advice):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(UserError, match=f"pip install '?{advice}"):
        Embedder(save_model(tmp_path, model_type))


def test_a_folder_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"absent.*a folder"):
        Embedder(str(tmp_path / "absent"))


@pytest.mark.slow
@pytest.mark.parametrize(("model", "same"), [("english", "Storm halts boats"), ("multilingual", "台风来袭，渡轮停航")])
def test_published_models_put_like_meanings_together(model, same):
    ferry, alike, other = Embedder(model).embed(["Ferries cancelled as typhoon nears", same, "House prices rise again"])
    assert ferry @ alike > ferry @ other + 0.25


def test_onnxruntime_is_told_not_to_report_before_it_is_imported():
    program = (
        "import os, sys, crosscurrent.ingest.embedding;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    variables = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=variables, text=True) == "1 False\n"


def test_a_folder_whose_model_has_changed_is_refused(tmp_path):
    revision = Embedder(save_model(tmp_path)).revision
    (tmp_path / "README.md").write_text("Notes")
    assert Embedder(str(tmp_path), revision=revision).revision == revision
    safetensors.save_file({name: -array for name, array in WEIGHTS.items()}, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match="has changed since this run began"):
        Embedder(str(tmp_path), revision=revision)


def test_a_recorded_revision_is_loaded_though_the_hub_has_moved_on(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    old, new, model = "a" * 40, "b" * 40, tmp_path / "models--desk--tiny"
    for commit, pooling in ((old, "mean_tokens"), (new, "cls_token")):
        (model / "snapshots" / commit).mkdir(parents=True)
        save_model(model / "snapshots" / commit, pooling=pooling)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(new)
    latest, recorded = Embedder("desk/tiny"), Embedder("desk/tiny", revision=old)
    assert (latest.revision, recorded.revision) == (new, old)
    assert not np.allclose(latest.embed(TEXTS), recorded.embed(TEXTS))
