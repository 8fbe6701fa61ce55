import pytest
import torch

from trainables.jobs.job import WEIGHTS
from trainables.methods.registry import MethodRef
from trainables.rows import Rows
from trainables.tensors.noise import Noise
from trainables.tensors.optimiser import AdamW
from trainables.training.backend import weights_from_bytes
from trainables.training.loop import Training
from trainables.trial import Runner


def custom(body):
    return MethodRef("m:M", f"import torch\nfrom trainables.methods.cicfm.method import Cicfm\nclass M(Cicfm):\n{body}")


def trained(data, method, settings, seeds, device="cpu", **options):
    training = Training(method, settings, Rows.of(data, torch.device(device)), seeds, **options)
    assert training.advance()
    return training


@pytest.mark.parametrize(
    ("method", "settings"),
    # Under batch norm some gradients are pure rounding, which Adam turns into steps of size `lr`. They hardly move
    # a score, but CI-CFM's penalty standardises a young U-Net's flat scores and magnifies them, so `plain` stands in.
    [
        ("cicfm", {"encoder": "summary", "end_to_end": True, "dropout": 0.3}),
        ("plain", {"encoder": "unet", "end_to_end": True, "channels": 2}),
    ],
)
def test_seeds_together_equal_seeds_one_by_one(series_data, method, settings, device):
    def losses(lr, together):
        values = settings | {"steps": 4, "lr": lr, "batch_size": 32, "checks": 1}
        training = trained(series_data, MethodRef(method), values, [0, 1, 2], device, together=together)
        assert training.together == together
        return [point["val_loss"] for point in training.curves]

    alone, tolerance = losses(0.01, False), 1e-4 if device == "cpu" else 1e-3
    assert losses(0.01, True) == pytest.approx(alone, rel=tolerance)
    assert losses(0.001, True) != pytest.approx(alone, rel=3e-3)  # so the comparison can see a wrong step
    assert len(set(alone)) == 3


def test_a_method_that_cannot_be_batched_trains_one_by_one(series_data):
    method = custom(" def loss(self, b): return super().loss(b)['loss'] * (1 + float(b.y.sum() < 0))")
    training = trained(series_data, method, {"steps": 3}, [0, 1])
    assert not training.together
    assert "item()" in training.unbatched_because
    assert training.finished == 2


def test_a_seed_that_diverges_harms_no_other(series_data):
    method = custom(
        " def __init__(self, *a):\n  super().__init__(*a)\n"
        "  if torch.initial_seed() == 1: torch.nn.init.constant_(self.encoder.out.weight, float('nan'))"
    )
    runner = Runner(series_data, "cpu")
    sick, well = (runner.advance(runner.job(m, {"steps": 8}, [0, 1, 2])) for m in (method, MethodRef("cicfm")))
    assert "seeds [1] diverged" in sick.error
    kept, expected = (weights_from_bytes(outcome.files[WEIGHTS])[2] for outcome in (sick, well))
    assert kept.keys() == expected.keys() and all((kept[name] == expected[name]).all() for name in kept)


def test_no_weights_are_kept_from_the_warm_up(series_data):
    """The validation loss is made to rise with every step, so the earliest allowed check wins."""
    method = custom(
        " def __init__(self, *a):\n  super().__init__(*a); self.count = torch.nn.Buffer(torch.zeros(()))\n"
        " def loss(self, b):\n  self.count.add_(self.training); return super().loss(b) | {'monitor': self.count + 0}"
    )
    kept = [
        trained(series_data, method, {"steps": 10, "checks": 10, "warmup": w}, [0]).models[0].count for w in (0, 0.6)
    ]
    assert kept == [1, 6]
    patient = trained(series_data, method, {"steps": 10, "checks": 10, "warmup": 0.3, "patience": 2}, [0])
    assert patient.curves[-1]["step"] == 5


def test_out_of_memory_fails_one_trial_and_names_the_settings(series_data):
    runner = Runner(series_data, "cpu")
    greedy = runner.job(custom(" def loss(self, b): return torch.empty(10**15).sum()"), {"batch_size": 77}, [0])
    assert "out of memory at batch_size=77, width=32" in runner.advance(greedy).error
    assert runner.train("plain", steps=2).error is None


def test_adamw_is_torchs():
    ours, theirs = (torch.linspace(-1, 1, 5).requires_grad_() for _ in range(2))
    optimisers = AdamW({"w": ours}, 0.1), torch.optim.AdamW([theirs], 0.05, (0.9, 0.99), weight_decay=0.1)
    for _ in range(5):
        optimisers[0].step(ours.sin().sum(), 0.05)
        optimisers[1].zero_grad()
        theirs.sin().sum().backward()
        optimisers[1].step()
    assert torch.allclose(ours, theirs, atol=1e-6)


def test_row_noise_is_standard_normal_and_independent():
    z = Noise([3], 0, torch.device("cpu")).row_normal(torch.arange(50_000), 2)
    assert z.mean().abs() < 0.02
    assert torch.allclose(torch.cat([z[1:], z[:-1]], 1).T.cov(), torch.eye(4), atol=0.03)


def test_training_and_loading_leave_the_callers_random_state_alone(series_data):
    before = torch.get_rng_state()
    assert Runner(series_data, "cpu").train("plain", 2, steps=2).error is None
    assert torch.equal(torch.get_rng_state(), before)


def test_a_loss_that_reads_its_seeds_own_rows_is_not_given_another_seeds(series_data):
    method = custom(
        " def loss(self, b):\n"
        "  if self.training: self.seen.append(set(b.all.train.tolist()) >= set(b.index.tolist()))\n"
        "  return super().loss(b)\n"
        " seen = []"
    )
    training = trained(series_data, method, {"steps": 2}, [0, 1])
    assert "differ by seed" in training.unbatched_because
    assert training.models[0].seen == [True] * 4
