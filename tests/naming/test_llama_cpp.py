"""Naming through llama.cpp's own server. The model is too small to say how good the names can be."""

import json
from pathlib import Path
from urllib.request import urlopen

import gguf
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors import deserialize

from crosscurrent.config import NamingSettings
from harness.ports import free_ports
from harness.servers import patiently, program, running
from tests.naming.test_naming import add, refreshed

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def model_file(name):
    try:
        return Path(hf_hub_download(MODEL, name)).read_bytes()
    except (EntryNotFoundError, HfHubHTTPError) as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")


def as_gguf(path):
    config, tokenizer, chat = (
        json.loads(model_file(f"{name}.json")) for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens = sorted(vocabulary := tokenizer["model"]["vocab"], key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize(model_file("model.safetensors")):
        values = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring rows, not the halves of a head
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), values.astype("<f2" if values.ndim > 1 else "<f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.slow
def test_a_real_server_is_asked_about_the_largest_topics(tmp_path, caplog):
    server, [port] = program("llama-server"), free_ports(1)
    line = [server, "-m", as_gguf(tmp_path / "model.gguf"), "--host", "127.0.0.1", "--port", str(port)]
    settings = NamingSettings(url=f"http://127.0.0.1:{port}/v1", model="small", largest=1)
    with running([*line, "--ctx-size", "2048", "--threads", "1", "--offline"], tmp_path / "log"):
        patiently(lambda: urlopen(f"http://127.0.0.1:{port}/health").close() or True, [OSError])
        catalogue = refreshed(add(tmp_path / "run", 24), settings)
    assert not caplog.text
    assert [catalogue.namings["topic", topic].generated_by for topic in range(2)] == ["small", None]
    assert catalogue.namings["topic", 0].generated_name
    assert "Swift" in catalogue.entry(0).summary
