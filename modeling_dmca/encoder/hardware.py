"""What this machine runs fastest."""

from functools import lru_cache

import torch

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16, "int8": torch.int8}
_ONEDNN_NEEDS = {torch.float32: ("avx2",), torch.int8: ("avx2",), torch.bfloat16: ("avx512_bf16", "amx_bf16")}
_TENSOR_CORES = (7, 0)  # the first CUDA capability whose float16 is faster than its float32


def best_device() -> str:
    """The fastest type of device that is present."""
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def choose_dtype(asked: str | torch.dtype | None, device: str, int8: bool) -> torch.dtype:
    """The precision of the encoder in inference. Every way to load a model asks here.

    Args:
        asked: a dtype or its name, which is kept; or None or "auto" for the fastest that is safe.
        device: the type of the device that the model runs on, such as "cuda".
        int8: whether the model keeps its accuracy in int8.

    Raises:
        ValueError: for an unknown name, or for int8 on another device than the CPU.

    Example:
        >>> choose_dtype("auto", "mps", int8=True)
        torch.float32
    """
    if is_automatic(asked):
        return fastest_dtype(int8, device)
    dtype = getattr(torch, asked, None) if isinstance(asked, str) else asked
    if not isinstance(dtype, torch.dtype) or dtype not in DTYPES.values():
        raise ValueError(f"dtype must be auto or one of {', '.join(DTYPES)}, not {asked!r}")
    if dtype == torch.int8 and device != "cpu":
        raise ValueError(f"int8 runs on the CPU, not on {device}")
    return dtype


def is_automatic(asked: str | torch.dtype | None) -> bool:
    """Whether a `dtype` argument leaves the choice to `choose_dtype`."""
    return asked is None or asked == "auto"


def fastest_dtype(int8: bool, device: str) -> torch.dtype:
    """What "auto" stands for in `choose_dtype`."""
    if int8 and device == "cpu" and has_vnni():
        return torch.int8
    if has_bf16(device):
        return torch.bfloat16
    if device == "cuda" and torch.cuda.get_device_capability() >= _TENSOR_CORES:
        return torch.float16
    return torch.float32


def has_bf16(device: str | None = None) -> bool:
    """Whether a type of `device`, by default the best, multiplies bf16 natively. Emulated, it is slower than fp32."""
    device = device or best_device()
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and _has_instructions(torch.bfloat16)


def has_vnni() -> bool:
    """Whether int8 dot products have instructions of their own here, which are twice as fast as the bf16 ones."""
    return has_onednn(torch.int8) and _cpu_has("avx512_vnni", "avx_vnni")


@lru_cache(maxsize=8)
def has_onednn(dtype: torch.dtype) -> bool:
    """Whether oneDNN's x86 matrix kernels for `dtype` may be called directly.

    torch keeps them private, so any release may remove or change them. They are tried once, on a known product.
    """
    if not _has_instructions(dtype):
        return False
    try:
        with torch.no_grad(), torch.device("cpu"), torch.autocast("cpu", enabled=False):
            rows, weight = torch.tensor([[1, 2], [3, 4]]), torch.tensor([[5, -6], [7, 8], [-1, 0]])
            return _multiply_privately(rows, weight, dtype).tolist() == (rows @ weight.T).tolist()
    except (AttributeError, RuntimeError, TypeError):
        return False


def _multiply_privately(rows: torch.Tensor, weight: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """[R, in] times [out, in], by the calls that layers.py and quantization.py make: [R, out]."""
    if dtype != torch.int8:
        weight = weight.to(dtype)
        if dtype == torch.bfloat16:
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, len(rows))
        return torch.ops.mkldnn._linear_pointwise(rows.to(dtype), weight, None, "none", [], "")
    packed = torch.ops.onednn.qlinear_prepack(weight.char(), None)
    scales, zero_points = torch.ones(len(weight), dtype=torch.float32), torch.zeros(len(weight), dtype=torch.long)
    return torch.ops.onednn.qlinear_pointwise(
        rows.byte(), 1.0, 0, packed, scales, zero_points, None, 1.0, 0, torch.float32, "none", [], ""
    )


def _has_instructions(dtype: torch.dtype) -> bool:
    return torch.backends.mkldnn.is_available() and _cpu_has(*_ONEDNN_NEEDS.get(dtype, ()))


def _cpu_has(*features: str) -> bool:
    """Whether the CPU has any of these instruction sets."""
    return any(map(torch.cpu.get_capabilities().get, features))
