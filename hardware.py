"""What this machine runs fastest."""

from functools import lru_cache

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def has_bf16() -> bool:
    """Whether the best device multiplies bf16 natively. Emulated, it is slower than fp32."""
    if best_device() == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return best_device() == "cpu" and has_onednn(torch.bfloat16)


def cpu_has(*features: str) -> bool:
    """Whether the CPU has any of these instruction sets."""
    return any(map(torch.cpu.get_capabilities().get, features))


@lru_cache(maxsize=8)
def has_onednn(dtype: torch.dtype) -> bool:
    """Whether oneDNN has native x86 matrix kernels for `dtype` here."""
    needs = {torch.bfloat16: ("avx512_bf16", "amx_bf16"), torch.float32: ("avx2",), torch.int8: ("avx2",)}
    return torch.backends.mkldnn.is_available() and cpu_has(*needs.get(dtype, ()))


def fastest_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bf16() else torch.float32
