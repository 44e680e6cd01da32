"""Turning a SmolLM2 folder of safetensors into the 8-bit GGUF file that llama.cpp serves."""

import math
import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

import gguf
import ml_dtypes
import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from errandry import durable
from errandry.cell import wire
from errandry.core.errors import InvalidInput

_Q8 = gguf.GGMLQuantizationType.Q8_0
_DTYPES: dict[str, Any] = {"BF16": ml_dtypes.bfloat16, "F16": np.float16, "F32": np.float32}
_ROWS_AT_ONCE = 1024


class _Job(Struct):
    source: str
    target: str


class _Config(Struct):
    model_type: str
    hidden_size: int
    intermediate_size: int
    max_position_embeddings: int
    num_attention_heads: int
    num_key_value_heads: int
    num_hidden_layers: int
    rms_norm_eps: float
    rope_theta: float
    vocab_size: int
    bos_token_id: int
    eos_token_id: int


class _AddedToken(Struct):
    id: int


class _Bpe(Struct):
    vocab: dict[str, int]
    merges: list[str | list[str]]


class _Tokenizer(Struct):
    model: _Bpe
    added_tokens: list[_AddedToken]


class _Template(Struct):
    chat_template: str


class _Tensor(Struct):
    dtype: str = ""
    shape: tuple[int, ...] = ()
    data_offsets: tuple[int, int] = (0, 0)


def convert(source: Path, target: Path) -> None:
    """Holds one tensor in memory at a time. `target` appears only when it is complete."""
    partial = target.with_name(f"{target.name}.{os.urandom(4).hex()}.part")
    writer = gguf.GGUFWriter(partial, "llama")
    try:
        config = msgspec.json.decode((source / "config.json").read_bytes(), type=_Config)
        if config.model_type != "llama":
            raise ValueError(f"its architecture is {config.model_type}, not llama")
        writer.add_name(source.name)
        _describe(writer, config)
        _add_tokenizer(writer, source, config)
        with (source / "model.safetensors").open("rb") as weights:
            _write(writer, weights, config)
        writer.close()
        durable.sync(partial)
        partial.replace(target)
    except (OSError, ValueError, KeyError, struct.error, msgspec.DecodeError) as error:
        raise InvalidInput(
            f"{source.name} could not be converted: {error}. Check the free disk space, or delete "
            "that folder in Errandry's cache so that it is downloaded again."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def _describe(writer: gguf.GGUFWriter, config: _Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_rope_dimension_count(config.hidden_size // config.num_attention_heads)


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: _Config) -> None:
    tokenizer = msgspec.json.decode((source / "tokenizer.json").read_bytes(), type=_Tokenizer)
    template = msgspec.json.decode((source / "tokenizer_config.json").read_bytes(), type=_Template)
    bpe, control = tokenizer.model, {token.id for token in tokenizer.added_tokens}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(bpe.vocab, key=bpe.vocab.__getitem__))
    writer.add_token_types(
        [kinds.CONTROL if n in control else kinds.NORMAL for n in range(len(bpe.vocab))]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in bpe.merges])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(template.chat_template)


def _write(writer: gguf.GGUFWriter, weights: BinaryIO, config: _Config) -> None:
    (header_size,) = struct.unpack("<Q", weights.read(8))
    tensors = msgspec.json.decode(weights.read(min(header_size, 1 << 24)), type=dict[str, _Tensor])
    tensors.pop("__metadata__", None)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, tensor in tensors.items():
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if renamed is None:
            raise ValueError(f"llama.cpp has no place for the tensor {name}")
        if len(tensor.shape) == 1:
            writer.add_tensor_info(renamed, tensor.shape, np.dtype("f4"), 4 * tensor.shape[0])
        else:
            packed = gguf.quant_shape_to_byte_shape(tensor.shape, _Q8)
            writer.add_tensor_info(renamed, packed, np.dtype("u1"), math.prod(packed), _Q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    for name, tensor in tensors.items():
        start, end = tensor.data_offsets
        weights.seek(8 + header_size + start)
        values = np.frombuffer(weights.read(end - start), _DTYPES[tensor.dtype])
        values = values.reshape(tensor.shape)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            values = _interleaved(values, config.hidden_size // config.num_attention_heads)
        writer.write_tensor_data(_packed(values))


def _interleaved(rows: NDArray[Any], head_size: int) -> NDArray[Any]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return rows.reshape(-1, 2, head_size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _packed(values: NDArray[Any]) -> NDArray[Any]:
    if values.ndim == 1:
        return values.astype(np.float32)
    slabs = (values[at : at + _ROWS_AT_ONCE] for at in range(0, len(values), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(slab.astype(np.float32), _Q8) for slab in slabs])


def _convert(payload: bytes, line: wire.Line) -> bytes:
    job = msgspec.json.decode(payload, type=_Job)
    convert(Path(job.source), Path(job.target))
    return b""


if __name__ == "__main__":
    wire.serve({"convert": _convert})
