"""Which jobs should have a GPU, and how much of one. Every executor decides this way."""

from collections.abc import Mapping

from platform.search.plan import Plan
from trainables.data.dataset import Dataset
from trainables.jobs.job import Job
from trainables.methods.registry import MethodRef
from trainables.settings import MethodSettings
from trainables.shape import Shape

PACKED = 0.25  # of a GPU for each trial by default
LARGE_BYTES = 1 << 30  # data of this size gets a whole GPU


def cpu_count() -> int:
    """How many CPUs this process may use, within a container's or a scheduler's limit."""
    import joblib  # slow to import

    return joblib.cpu_count()


class Placement:
    """Gives a job a GPU where its settings say that it is faster there, or as `--gpus-per-trial` demands.

    Attributes:
        demanded: Whether the user asked for GPUs. Then every network gets one, whether it gains or not.
        share: How much of a card such a job takes.
        some_gpu_jobs: Whether any job of the plan may want a GPU.
        gpu_methods: The entries of the space all of whose trials want one.
    """

    def __init__(self, plan: Plan, data: Mapping[str, Dataset], gpus_per_trial: float | None) -> None:
        large = any(fold.world.working_bytes >= LARGE_BYTES for fold in data.values())
        self.demanded = bool(gpus_per_trial)
        self.share = gpus_per_trial if gpus_per_trial is not None else 1.0 if large else PACKED
        self._shapes = {prefix: fold.shape for prefix, fold in data.items()}
        wishes: dict[str, list[bool]] = {}
        self.some_gpu_jobs = False
        for search in plan.open_searches:
            entry, shape = search.entry, search.info.shape
            for settings in entry.corners(shape):
                wishes.setdefault(entry.name, []).append(self._wants(entry.method, settings, shape))
                self.some_gpu_jobs |= wishes[entry.name][-1] or self._parent_wants(entry.method, settings, shape)
        self.gpu_methods = {name for name, wished in wishes.items() if all(wished)}

    def wants_gpu(self, job: Job) -> bool:
        """Whether this job should run on a GPU, if one works."""
        shape = self._shapes[job.fold]
        return self.some_gpu_jobs and self._wants(job.method, job.method.settings(job.settings, shape), shape)

    def _wants(self, method: MethodRef, settings: MethodSettings, shape: Shape) -> bool:
        return (
            self.share > 0 and method.is_network and (self.demanded or settings.as_trained(shape).faster_on_gpu(shape))
        )

    def _parent_wants(self, child: MethodRef, settings: MethodSettings, shape: Shape) -> bool:
        if encoder := settings.shared_encoder():
            return self._wants(child, encoder, shape)
        if (parent := settings.parent()) is None:
            return False
        method = child.relative(parent[0])
        return self._wants(method, method.settings(parent[1], shape), shape)
