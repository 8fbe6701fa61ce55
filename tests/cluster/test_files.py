"""The files for AWS, a lab's machines and KubeRay, as Ray reads them."""

import os
import shlex
import subprocess
from unittest import mock

import yaml
from pydantic import BaseModel, ConfigDict
from ray.autoscaler._private import commands
from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr
from ray.autoscaler._private.util import prepare_config, validate_config

from platform.execute.ray.capacity import Demand, launched_nodes, slots_on
from tests.helpers import ROOT

AWS, SSH, RAYJOB = (
    yaml.safe_load((ROOT / name).read_text()) for name in ("cluster.yaml", "cluster-ssh.yaml", "cluster/rayjob.yaml")
)


def test_the_aws_file_passes_rays_validation_and_keeps_none_of_its_default_commands():
    prepared = prepare_config(AWS)
    validate_config(prepared)
    lines = [line for key, lines in prepared.items() if key.endswith("_commands") for line in lines]
    assert lines and all("node.sh" in line for line in lines)
    with mock.patch.object(commands.cli_logger, "warning") as warning:
        commands.warn_about_bad_start_command(AWS["head_start_ray_commands"])
    warning.assert_not_called()


def test_both_files_set_up_nodes_alike():
    shared = [key for key in AWS if key.endswith(("_commands", "_mounts"))]
    assert len(shared) == 6 and all(AWS[key] == SSH[key] for key in shared)


def test_concurrency_is_what_the_cluster_can_grow_to():
    assert [slots_on(launched_nodes(AWS), Demand(gpus=gpus)) for gpus in (0.25, 0.3, 1)] == [32, 24, 8]
    assert slots_on(launched_nodes(AWS | {"max_workers": 2}), Demand(gpus=0.25)) == 8


def test_folders_with_cuda_libraries_are_hidden_and_the_drivers_is_kept(tmp_path):
    libraries = {"cuda 12": "libcudart.so.12", "driver": "libcuda.so.1", "cudnn": "libcudnn.so.9", "mpi": "libmpi.so"}
    for folder, library in libraries.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / library).touch()
    (tmp_path / "link").symlink_to(tmp_path / "cudnn")
    path = ":".join(str(tmp_path / folder) for folder in [*libraries, "link"])
    line = ["bash", "-euc", ". cluster/hide_system_cuda.sh && printenv LD_LIBRARY_PATH"]
    left = subprocess.check_output(line, cwd=ROOT, env=os.environ | {"LD_LIBRARY_PATH": path}, text=True)
    assert left == f"{tmp_path}/driver:{tmp_path}/mpi\n"


class Fields(BaseModel):
    """The fields of KubeRay's ray.io/v1 API that we use, with the types that it gives them. All others are refused."""

    model_config = ConfigDict(extra="forbid", strict=True)


class HeadGroupSpec(Fields):
    rayStartParams: dict[str, str]
    template: dict


class WorkerGroupSpec(HeadGroupSpec):
    groupName: str
    replicas: int
    minReplicas: int
    maxReplicas: int


class AutoscalerOptions(Fields):
    idleTimeoutSeconds: int


class AuthOptions(Fields):
    mode: str


class RayClusterSpec(Fields):
    rayVersion: str
    authOptions: AuthOptions
    enableInTreeAutoscaling: bool
    autoscalerOptions: AutoscalerOptions
    headGroupSpec: HeadGroupSpec
    workerGroupSpecs: list[WorkerGroupSpec]


class RayJobSpec(Fields):
    entrypoint: str
    backoffLimit: int
    shutdownAfterJobFinishes: bool
    rayClusterSpec: RayClusterSpec


def test_the_rayjob_has_kuberays_fields_and_the_pinned_ray():
    assert (RAYJOB["apiVersion"], RAYJOB["kind"]) == ("ray.io/v1", "RayJob")
    cluster = RayJobSpec.model_validate(RAYJOB["spec"]).rayClusterSpec
    assert f"ray=={cluster.rayVersion}\n" in (ROOT / "constraints.txt").read_text()


def test_the_rayjob_asks_for_what_kuberays_autoscaler_can_give():
    cluster = {"metadata": {"name": "fairsweep", "namespace": "default"}, "spec": RAYJOB["spec"]["rayClusterSpec"]}
    nodes = launched_nodes(_derive_autoscaling_config_from_ray_cr(cluster))
    words = shlex.split(RAYJOB["spec"]["entrypoint"])
    options = dict(zip(words[3::2], words[4::2], strict=True))
    assert not nodes[0].get("CPU")
    assert slots_on(nodes, Demand(gpus=float(options["--gpus-per-trial"]))) == int(options["--cpus"])
