"""Convert a SmolLM2 model from safetensors to GGUF, for llama.cpp, without torch."""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, deserialize

Weights = NDArray[np.float32]
Settings = dict[str, Any]


def read_json(path: Path) -> Settings:
    settings: Settings = json.loads(path.read_text(encoding="utf-8"))
    return settings


def to_floats(dtype: str, data: bytes) -> Weights:
    if dtype == "BF16":
        # numpy has no bfloat16, which is the upper half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    if dtype in ("F16", "F32"):
        return np.frombuffer(data, "<f2" if dtype == "F16" else "<f4").astype(
            np.float32
        )
    raise ValueError(
        f"weights of type {dtype} are not supported: use an unquantised model"
    )


def interleave(weights: Weights, heads: int) -> Weights:
    """Reorder each head's rows from two halves to the pairs that llama.cpp rotates."""
    return (
        weights.reshape(heads, 2, -1, weights.shape[1])
        .swapaxes(1, 2)
        .reshape(weights.shape)
    )


def add_architecture(writer: gguf.GGUFWriter, config: Settings) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(
        config["hidden_size"] // config["num_attention_heads"]
    )


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Settings) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    vocabulary: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    special = {
        token["content"] for token in tokenizer["added_tokens"] if token["special"]
    }
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL
            for t in tokens
        ]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(
        read_json(folder / "tokenizer_config.json")["chat_template"]
    )


def add_tensors(writer: gguf.GGUFWriter, folder: Path, config: Settings) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    data = (folder / "model.safetensors").read_bytes()
    tensors = dict(deserialize(data))  # type: ignore[no-untyped-call, unused-ignore]
    for source, tensor in sorted(tensors.items()):
        name = names.get_name(source, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"the tensor {source} has no place in a SmolLM2 model")
        weights = to_floats(tensor["dtype"], tensor["data"]).reshape(tensor["shape"])
        if ".q_proj." in source:
            weights = interleave(weights, config["num_attention_heads"])
        elif ".k_proj." in source:
            weights = interleave(weights, config["num_key_value_heads"])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            q8 = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quantize(weights, q8), raw_dtype=q8)


def convert(folder: Path, output: Path) -> None:
    config = read_json(folder / "config.json")
    if (config.get("model_type"), config.get("vocab_size")) != ("llama", 49152):
        raise ValueError(
            "it is not SmolLM2: use llama.cpp's convert_hf_to_gguf.py for others"
        )
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_name(folder.resolve().name)
    add_architecture(writer, config)
    add_tokenizer(writer, folder, config)
    add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="the model, as downloaded from Hugging Face"
    )
    parser.add_argument(
        "output", type=Path, help="the GGUF file to write, quantised to Q8_0"
    )
    args = parser.parse_args()
    try:
        convert(args.folder, args.output)
    except (OSError, ValueError, SafetensorError) as error:
        parser.exit(1, f"cannot convert {args.folder}: {error}\n")


if __name__ == "__main__":
    main()
