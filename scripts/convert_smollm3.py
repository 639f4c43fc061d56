"""Converts SmolLM3-3B to a 4-bit GGUF file: convert_smollm3.py CHECKPOINT_DIRECTORY OUTPUT_FILE.

llama.cpp's general converter needs PyTorch. This one handles a single architecture with the gguf library alone.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from tqdm import tqdm

ROWS_PER_CHUNK = 64  # small enough for the processor's cache


def add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_name("SmolLM3-3B")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def add_tokenizer(writer: gguf.GGUFWriter, directory: Path) -> None:
    tokenizer = json.loads((directory / "tokenizer.json").read_bytes())
    tokens = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        token_type = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        tokens[token["id"]] = (token["content"], token_type)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")  # Llama 3's pre-tokenizer, without a BOS token
    writer.add_token_list([tokens[index][0] for index in range(len(tokens))])
    writer.add_token_types([tokens[index][1] for index in range(len(tokens))])
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer, quiet=True)


def add_tensor(writer: gguf.GGUFWriter, name: str, tensor: LocalTensor, config: dict[str, Any]) -> None:
    bfloat16 = gguf.GGMLQuantizationType.BF16
    rows = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
    if rows.ndim == 1:
        writer.add_tensor(name, gguf.dequantize(rows, bfloat16))
        return
    if name.endswith(("attn_q.weight", "attn_k.weight")):
        # llama.cpp rotates adjacent dimensions, where the checkpoint rotates the two halves of a head.
        head_size = config["hidden_size"] // config["num_attention_heads"]
        rows = rows.reshape(-1, 2, head_size // 2, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)
    # The embedding is also the output layer, which loses the most to quantisation.
    target = gguf.GGMLQuantizationType.Q8_0 if name == "token_embd.weight" else gguf.GGMLQuantizationType.Q4_0
    chunks = np.array_split(np.asarray(rows), len(rows) // ROWS_PER_CHUNK)
    quantized = np.concatenate([gguf.quantize(gguf.dequantize(chunk, bfloat16), target) for chunk in chunks])
    writer.add_tensor(name, quantized, raw_dtype=target)


def convert_model(directory: Path, output_file: Path) -> None:
    config = json.loads((directory / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output_file, "smollm3")
    add_hyperparameters(writer, config)
    add_tokenizer(writer, directory)
    tensors: dict[str, LocalTensor] = {}
    for shard in sorted(directory.glob("*.safetensors")):
        tensors |= SafetensorsLocal(shard).tensors
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    for source_name, tensor in tqdm(tensors.items(), desc="Quantising", unit=" tensors", mininterval=5):
        name = names.get_name(source_name, try_suffixes=[".weight"])
        if name is None or tensor.dtype != "BF16":
            sys.exit(f"unexpected tensor {source_name} of type {tensor.dtype} in {directory}")
        add_tensor(writer, name, tensor, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    directory, output_file = Path(sys.argv[1]), Path(sys.argv[2])
    partial_file = output_file.with_suffix(".part")
    convert_model(directory, partial_file)
    partial_file.replace(output_file)


if __name__ == "__main__":
    main()
