"""The held-out ξ of any model's scores, by the `likelihood` estimator."""

import math

import torch

from trainables.base.arrays import Array
from trainables.layers import standardise
from trainables.methods.cicfm.likelihood import JointHeads
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.shape import Shape
from trainables.tensors.noise import Noise
from trainables.tensors.optimiser import AdamW

STEPS, BATCH, MOST_ROWS = 300, 256, 4096
SETTINGS = CicfmSettings(ema_beta=0.9, head_width=32)


def held_out_xi(
    fit: tuple[Array, Array, Array], held: tuple[Array, Array, Array], shape: Shape, steps: int = STEPS
) -> tuple[float, float]:
    """Train heads on the (score, z, y) of `fit`; return the mean log ratio on `held`, and its standard error."""
    cpu = torch.device("cpu")
    torch.manual_seed(0)
    heads = JointHeads(SETTINGS, shape)

    def tensors(score: Array, z: Array, y: Array) -> list[torch.Tensor]:
        label = torch.tensor(y).to(torch.long if shape.classes else torch.float32)
        return [standardise(torch.tensor(score).float()), torch.tensor(z).float(), label]

    u, z, y = tensors(*fit)
    parameters = dict(heads.named_parameters())
    optimiser = AdamW(parameters, weight_decay=0.01)
    for step in range(steps):
        noise = Noise([0], step, cpu)
        rows = (noise.uniform(BATCH) * len(y)).long().clamp(max=len(y) - 1)
        with torch.enable_grad():
            loss = heads.loss(heads.points(u[rows], z[rows], y[rows], noise), y[rows], noise)
            optimiser.step(loss, 0.02 * (1 - step / steps))
        heads.follow(SETTINGS.ema_beta)
    u, z, y = (tensor[:: math.ceil(len(tensor) / MOST_ROWS)] for tensor in tensors(*held))
    noise = Noise([0], steps, cpu)
    with torch.no_grad():
        terms = heads.log_ratio(heads.points(u, z, y, noise), y, noise, "dopri5")
    return float(terms.mean()), float(terms.std() / math.sqrt(len(terms)))
