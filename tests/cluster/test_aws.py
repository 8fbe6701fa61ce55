"""Preparing an AWS account."""

import sys
from unittest import mock

import botocore.session
import pytest

from cluster.prepare import prepare
from tests.cluster.aws_limits import broken_limits
from tests.helpers import ROOT, isolated, needs_namespaces
from trainables.base.errors import BadInput

SHIPPED = (ROOT / "cluster.yaml").read_text()


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    monkeypatch.setattr("boto3.Session", mock.Mock(side_effect=AssertionError("AWS was contacted")))


@needs_namespaces
def test_against_moto_where_there_is_only_loopback():
    isolated(sys.executable, "-m", "pytest", "--noconftest", "-q", "tests/cluster/aws_scenarios.py")


def test_each_kind_of_limit_in_the_service_model_is_checked():
    models = {name: botocore.session.get_session().get_service_model(name) for name in ("ec2", "iam")}
    for service, operation, request, limit in [
        ("ec2", "CreateSecurityGroup", {"Description": "a lab's nodes"}, "Valid characters"),
        ("ec2", "CreateSecurityGroup", {"Description": "n" * 256}, "Up to 255"),
        ("ec2", "CreateSecurityGroup", {"GroupName": "sg-lab"}, "Can't start"),
        ("ec2", "AuthorizeSecurityGroupIngress", {"IpPermissions": [{"IpRanges": [{"Description": "é"}]}]}, "Allowed"),
        ("ec2", "CreateTags", {"Tags": [{"Key": "aws:name"}]}, "May not begin"),
        ("ec2", "CreateKeyPair", {"KeyName": "é"}, "ASCII"),
        ("ec2", "RunInstances", {"InstanceType": "m7i.enormous"}, "enum"),
        ("ec2", "RegisterImage", {"Name": "image"}, "no test reads"),
        ("iam", "CreateRole", {"RoleName": "n" * 65}, "max"),
        ("iam", "CreateRole", {"RoleName": "two words"}, "pattern"),
        ("iam", "GetInstanceProfile", {"InstanceProfileName": ""}, "min"),
    ]:
        assert limit in " ".join(broken_limits(models[service].operation_model(operation).input_shape, request))


@pytest.mark.parametrize("name", ["cluster.yaml", "cluster-ssh.yaml"])
def test_the_shipped_files_need_no_account(name, tmp_path):
    (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    prepare(tmp_path / name)
    assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("203.0.113.7/32", "0.0.0.0/0", "much of the internet"),
        ("203.0.113.7/32", "203.0.113.7/1", "much of the internet"),
        ("203.0.113.7/32", "'::/0'", "much of the internet"),
        ("203.0.113.7/32", "my.laptop", "not an IP address"),
        ("[{CidrIp: 203.0.113.7/32}]", "[]", "names no address"),
        ("      SecurityGroupIds: [*group]\n", "", "node type 'gpu' needs `SecurityGroupIds"),
        ("ImageId: *image", "ImageId: resolve:ssm:/name", "node type 'gpu' needs `ImageId"),
        ("      IamInstanceProfile:", "      # IamInstanceProfile:", "the head needs `IamInstanceProfile"),
    ],
)
def test_a_file_that_would_be_open_or_broken_is_refused_before_aws_is_touched(old, new, cause, tmp_path):
    (tmp_path / "cluster.yaml").write_text(SHIPPED.replace("YOUR.ADDRESS.HERE", "203.0.113.7").replace(old, new))
    with pytest.raises(BadInput, match=cause):
        prepare(tmp_path / "cluster.yaml")
