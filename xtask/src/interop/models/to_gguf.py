"""Converts a Llama-style model from Hugging Face to an 8-bit GGUF file.

usage: to_gguf.py MODEL_DIRECTORY OUTPUT
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]


def tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Reads a safetensors file of bfloat16, which is the upper half of a float32."""
    data = memoryview(path.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    index = json.loads(bytes(data[8:start]))
    index.pop("__metadata__", None)
    for name, entry in index.items():
        first, last = (start + offset for offset in entry["data_offsets"])
        halves = np.frombuffer(data[first:last], np.uint16)
        yield name, np.left_shift(halves, 16, dtype=np.uint32).view(np.float32).reshape(entry["shape"])


def interleave(weights: Weights, heads: int) -> Weights:
    """llama.cpp rotates neighbouring rows of a head, where the source rotates its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[-1]).transpose(0, 2, 1, 3).reshape(weights.shape)


def describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, model: Path) -> None:
    tokenizer = json.loads((model / "tokenizer.json").read_text())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(model, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def convert(model: Path, output: Path) -> None:
    config = json.loads((model / "config.json").read_text())
    writer = gguf.GGUFWriter(output, "llama")
    describe(writer, config)
    add_tokenizer(writer, model)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in tensors(model / "model.safetensors"):
        if heads := rotated.get(name.split(".")[-2]):
            weights = interleave(weights, heads)
        kind = gguf.GGMLQuantizationType.F32 if weights.ndim == 1 else gguf.GGMLQuantizationType.Q8_0
        new_name = names.get_name(name, try_suffixes=[".weight"])
        if new_name is None:
            sys.exit(f"unknown tensor {name}")
        writer.add_tensor(new_name, gguf.quants.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
