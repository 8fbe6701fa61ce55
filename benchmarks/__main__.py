"""`python -m benchmarks [NAME...]`: run some benchmarks, or all."""

import sys
from importlib import import_module

NAMES = (
    "price",
    "ratios_and_floors",
    "decisions",
    "shipping",
    "predicting",
    "search",
    "graph_fronts",
    "picking",
    "table_fronts",
    "outside_baselines",
    "cicfm_paper",
    "cicfm_averaging",
    "cicfm_distributions",
    "encoders",
    "overhead",
    "driver",
    "commands",
    "scale",
    "large_graph",
    "graph_literature",
    "results",
    "study",
    "new_objectives",
    "gpu",
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"unknown benchmark '{name}'. Choose from: {', '.join(NAMES)}")
    module = import_module(f"benchmarks.{name}")
    print(f"\n== {name}: {module.__doc__}", flush=True)
    module.main()
