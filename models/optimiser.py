"""AdamW through PyTorch's function. Its class imports the compiler, which takes longer than
training on a short recording does."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float = 0.0) -> None:
        self._parameters: list[Tensor] = list(network.parameters())
        self._means, self._squares = (list(map(torch.zeros_like, self._parameters)) for _ in "ms")
        self._steps = [torch.zeros(()) for _ in self._parameters]
        self._weight_decay = weight_decay

    def descend(self, loss: Tensor, rate: float, longest: float = torch.inf) -> None:
        """One step, with the gradient cut to a length of at most `longest`."""
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        shrink = (longest / nn.utils.get_total_norm(gradients)).clamp(max=1)
        with torch.no_grad():
            adamw(
                self._parameters,
                [(shrink * gradient).contiguous() for gradient in gradients],
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
