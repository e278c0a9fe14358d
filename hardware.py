"""What this machine runs fastest."""

import torch


def has_bf16() -> bool:
    """Whether the device that models run on by default multiplies bf16 natively. Emulated, it is slower than fp32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if torch.backends.mps.is_available():
        return False
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def fastest_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bf16() else torch.float32
