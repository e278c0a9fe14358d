"""Which weights an optimizer gets, at which rates, and when its work has gone wrong."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from ..dialogues.dialogue import InputError
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from .arguments import DMCATrainingArguments


def parameter_groups(model: DMCAForQuadExtraction, args: DMCATrainingArguments) -> list[dict[str, Any]]:
    """The trainable weights of a `model` with their rates from `args`: the encoder's first. Only matrices decay."""
    encoder, others = [], []
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            (encoder if name.startswith("encoder.") else others).append(parameter)
    groups = []
    for parameters, rate in (encoder, args.learning_rate), (others, args.head_learning_rate):
        groups.append({"params": [p for p in parameters if p.ndim > 1], "lr": rate, "weight_decay": args.weight_decay})
        groups.append({"params": [p for p in parameters if p.ndim <= 1], "lr": rate, "weight_decay": 0.0})
    return [group for group in groups if group["params"]]


def check_own_optimizer(optimizer: Optimizer, model: DMCAForQuadExtraction, rank: int) -> None:
    """Refuse a user's `optimizer` that could not reach the weights of a `model` that is tuned at this `rank`."""
    if rank and any(parameter.requires_grad for parameter in model.encoder.parameters()):
        raise ValueError(
            "optimizers= needs rank=0, since the low-rank factors are made when training starts; "
            "optimizer_cls_and_kwargs= works with any rank"
        )
    held = {parameter for group in optimizer.param_groups for parameter in group["params"]}
    if not held <= set(model.parameters()):
        raise ValueError(
            "the optimizer holds weights that the model does not: load the model with dtype='float32', "
            "and call model.set_themes for any new themes, before making the optimizer"
        )


def check_finite(tensors: Iterable[Tensor], step: int) -> None:
    """Stop a run whose loss or weights, the `tensors`, are no numbers any more at some `step`."""
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise InputError(f"training diverged at step {step}: lower learning_rate and head_learning_rate")
