"""int8 inference for CPUs without bf16: ONNX Runtime multiplies the encoder's matrices, and all else stays as it is."""

from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..dialogue import InputError
from ..modeling_dmca import DMCAForQuadExtraction

# Weights and states have a scale for each block of this many inputs. With one for a whole row, the encoder's few very
# large features would leave no precision to the others.
_BLOCK = 128


class Int8Product:
    """Stands in for a linear layer's `forward`."""

    def __init__(self, linear: nn.Linear) -> None:
        from onnx import TensorProto, helper, numpy_helper
        from onnxruntime import InferenceSession, SessionOptions  # pyright: ignore[reportAttributeAccessIssue]

        outputs, inputs = linear.weight.shape
        blocks = functional.pad(linear.weight.detach(), (0, -inputs % _BLOCK)).unflatten(1, (-1, _BLOCK))
        scales = blocks.abs().amax(2, keepdim=True).clamp(min=1e-12) / 127
        constants = {
            "weight": ((blocks / scales).round() + 128).to(torch.uint8),
            "scales": scales.flatten(),
            "bias": linear.bias.detach(),
        }
        shape: dict[str, Any] = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        names = ["input", "weight", "scales", "", "", "bias"]
        node = helper.make_node("MatMulNBits", names, ["output"], domain="com.microsoft", accuracy_level=4, **shape)
        graph = helper.make_graph(
            [node],
            "linear",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, None, inputs])],
            [helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, None, outputs])],
            [numpy_helper.from_array(tensor.numpy(), name) for name, tensor in constants.items()],
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        options = SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.enable_cpu_mem_arena = False  # every layer would keep its own
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        self.session = InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def __call__(self, input: Tensor) -> Tensor:
        """[1, T, in] to [1, T, out]."""
        return torch.from_numpy(self.session.run(None, {"input": input.numpy()})[0])


def quantize(model: DMCAForQuadExtraction) -> DMCAForQuadExtraction:
    """Make a model on the CPU run its encoder in int8, for inference. It still holds, and saves, its float32 weights.

    Example:
        >>> pipe = pipeline("dialogue-quad-extraction", dtype="float32", device="cpu")
        >>> quantize(pipe.model)
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError('int8 needs the extra: pip install ".[int8]"')
    if model.device.type != "cpu":
        raise InputError("int8 runs on the CPU only")
    for layer in model.float().encoder.modules():
        if isinstance(layer, nn.Linear):
            layer.forward = Int8Product(layer)
    return model
