"""Every built-in network, and each form of one that runs other code, at a size that trains in an instant."""

from trainables.methods.registry import METHODS, MethodRef

TINY = {"channels": 2, "width": 8, "head_width": 8, "ode_steps": 2, "transport_steps": 2, "batch_size": 32}
WHOLE = {"end_to_end": True}
OTHER_FORMS = {
    "shared": ("cicfm", {"encoder": "cnn"}),
    "end_to_end": ("mmd", {"encoder": "cnn"} | WHOLE),
    "velocity": ("cicfm", {"estimator": "velocity", "ema_beta": 0.9}),
    "likelihood": ("cicfm", {"estimator": "likelihood", "heads": 4, "probes": 1}),
    "sampled": ("cicfm", {"prediction": "sample"}),
    "adaptive": ("sifair", {"sigma": "adaptive", "sampler": "jump"}),
    **{name: ("plain", {"encoder": name, "dropout": 0.1} | WHOLE) for name in ("rnn", "cnn", "unet", "transformer")},
    **{name: ("gat", {"backbone": name}) for name in ("gcn", "sage", "gin", "sign")},
}


def network_forms(steps=3):
    """By name: a method, and its settings."""
    forms = {name: (name, {}) for name in METHODS if MethodRef(name).is_network} | OTHER_FORMS
    tiny = {}
    for name, (method, own) in forms.items():
        settings = MethodRef(method).settings_class
        sizes = {key: value for key, value in TINY.items() if key in settings.model_fields}
        tiny[name] = (method, sizes | settings.shortened(steps) | own)
    return tiny
