"""Writes a Llama model with random weights and a vocabulary of bytes, in GGUF, for llama.cpp.

usage: random_llama.py FILE LAYERS WIDTH
"""

import math
import random
import struct
import sys

ALIGNMENT = 32
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value.encode())) + value.encode()


def array(kind: int, items: list[bytes]) -> bytes:
    return struct.pack("<IIQ", ARRAY, kind, len(items)) + b"".join(items)


def settings(layers: int, width: int, tokens: list[tuple[str, int]]) -> dict[str, bytes]:
    numbers = {
        "context_length": 2048,
        "embedding_length": width,
        "block_count": layers,
        "feed_forward_length": 3 * width,
        "attention.head_count": width // 64,
    }
    return {
        "general.architecture": struct.pack("<I", STRING) + text("llama"),
        **{f"llama.{key}": struct.pack("<II", UINT32, value) for key, value in numbers.items()},
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", FLOAT32, 1e-5),
        "tokenizer.ggml.model": struct.pack("<I", STRING) + text("llama"),
        "tokenizer.ggml.tokens": array(STRING, [text(token) for token, _ in tokens]),
        "tokenizer.ggml.token_type": array(INT32, [struct.pack("<i", kind) for _, kind in tokens]),
    }


def shapes(layers: int, width: int, vocabulary: int) -> dict[str, list[int]]:
    block = {
        **{f"attn_{name}": [width, width] for name in ("q", "k", "v", "output")},
        **{f"{name}_norm": [width] for name in ("attn", "ffn")},
        **{f"ffn_{name}": [width, 3 * width] for name in ("gate", "up")},
        "ffn_down": [3 * width, width],
    }
    return {
        "token_embd": [width, vocabulary],
        "output_norm": [width],
        "output": [width, vocabulary],
        **{f"blk.{n}.{name}": shape for n in range(layers) for name, shape in block.items()},
    }


def main() -> None:
    layers, width = int(sys.argv[2]), int(sys.argv[3])
    tokens = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL)]
    tokens += [(f"<0x{byte:02X}>", BYTE) for byte in range(256)]
    tokens += [(f"\u2581w{n}", NORMAL) for n in range(512 - len(tokens))]
    keys, tensors = settings(layers, width, tokens), shapes(layers, width, len(tokens))
    numbers = random.Random(1)
    noise = b"".join(struct.pack("<e", numbers.gauss(0, width**-0.5)) for _ in range(65537))

    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))
    header += b"".join(text(key) + value for key, value in keys.items())
    offset = 0
    for name, shape in tensors.items():
        is_half = len(shape) == 2
        header += text(f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, is_half, offset)
        offset += math.prod(shape) * (2 if is_half else 4)
    with open(sys.argv[1], "wb") as out:
        out.write(header + bytes(-len(header) % ALIGNMENT))
        for shape in tensors.values():
            start, size = 2 * numbers.randrange(65537), 2 * math.prod(shape)
            if len(shape) == 2:
                out.write((noise * (size // len(noise) + 2))[start : start + size])
            else:
                out.write(struct.pack("<f", 1) * width)


if __name__ == "__main__":
    main()
