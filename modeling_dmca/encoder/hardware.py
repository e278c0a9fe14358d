"""What this machine runs fastest."""

from functools import lru_cache

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def has_bf16(device: str | None = None) -> bool:
    """Whether a type of `device`, by default the best, multiplies bf16 natively. Emulated, it is slower than fp32."""
    device = device or best_device()
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and has_onednn(torch.bfloat16)


def _cpu_has(*features: str) -> bool:
    """Whether the CPU has any of these instruction sets."""
    return any(map(torch.cpu.get_capabilities().get, features))


@lru_cache(maxsize=8)
def has_onednn(dtype: torch.dtype) -> bool:
    """Whether oneDNN has native x86 matrix kernels for `dtype` here."""
    needs = {torch.bfloat16: ("avx512_bf16", "amx_bf16"), torch.float32: ("avx2",), torch.int8: ("avx2",)}
    return torch.backends.mkldnn.is_available() and _cpu_has(*needs.get(dtype, ()))


def has_vnni() -> bool:
    """Whether the CPU has instructions for int8 dot products, which are twice as fast as its bf16 ones."""
    return has_onednn(torch.int8) and _cpu_has("avx512_vnni", "avx_vnni")


def fastest_dtype(int8: bool = False, device: str | None = None) -> torch.dtype:
    """For a type of `device`, by default the best. `int8` says whether the model keeps its accuracy in int8."""
    device = device or best_device()
    if int8 and device == "cpu" and has_vnni():
        return torch.int8
    return torch.bfloat16 if has_bf16(device) else torch.float32
