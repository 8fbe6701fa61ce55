"""Fused AdamW over named tensors. torch's own class imports the compiler, which takes seconds per worker."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    """Its `state` is a flat mapping of tensors, which a checkpoint can hold."""

    def __init__(
        self,
        parameters: Mapping[str, Tensor],
        weight_decay: float = 0.0,
        learning_rate_factors: Mapping[str, float] | None = None,
    ) -> None:
        """`learning_rate_factors` multiplies the rate of the parameters under some submodules, such as `a` or `a.b`."""
        self.parameters, self.weight_decay = dict(parameters), weight_decay
        self._factors = dict.fromkeys(parameters, 1.0)
        for module, factor in (learning_rate_factors or {}).items():
            self._factors |= {name: factor for name in parameters if f"{name}.".startswith(f"{module}.")}
        self.state = {f"{kind}.{name}": torch.zeros_like(p) for kind in "mv" for name, p in parameters.items()}
        self.state |= {f"t.{name}": torch.zeros((), device=p.device) for name, p in parameters.items()}

    def step(self, loss: Tensor, rate: float | Tensor) -> None:
        """Move the parameters down the gradient of the loss."""
        grads = torch.autograd.grad(loss, list(self.parameters.values()), allow_unused=True)
        groups: dict[float, dict[str, Tensor]] = {}
        for name, grad in zip(self.parameters, grads, strict=True):
            if grad is not None:
                groups.setdefault(self._factors[name], {})[name] = grad.contiguous()
        for factor, group in groups.items():
            m, v, t = ([self.state[f"{kind}.{name}"] for name in group] for kind in "mvt")
            with torch.no_grad():
                adamw(
                    params=[self.parameters[name] for name in group],
                    grads=list(group.values()),
                    exp_avgs=m,
                    exp_avg_sqs=v,
                    max_exp_avg_sqs=[],
                    state_steps=t,
                    fused=True,
                    capturable=isinstance(rate, Tensor),
                    amsgrad=False,
                    maximize=False,
                    beta1=0.9,
                    beta2=0.99,
                    eps=1e-8,
                    lr=rate * factor,
                    weight_decay=self.weight_decay,
                )
