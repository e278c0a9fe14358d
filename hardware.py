"""What this machine runs fastest."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def has_bf16() -> bool:
    """Whether the best device multiplies bf16 natively. Emulated, it is slower than fp32."""
    if best_device() == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return best_device() == "cpu" and any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def fastest_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bf16() else torch.float32
