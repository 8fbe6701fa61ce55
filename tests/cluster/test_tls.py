"""The certificates. `test_lab.py` and `test_slurm.py` show that Ray uses them."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509

from cluster import tls


@pytest.mark.parametrize(("days", "kept"), [(400, True), (300, False)])
def test_the_authority_is_kept_until_its_last_year(days, kept, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tls, "LIFETIME", timedelta(days=days))
        tls.make_authority(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    tls.make_authority(tmp_path)
    assert [path.read_bytes() == content for path, content in before.items()] == [kept, kept]
    assert (tmp_path / "authority.key").stat().st_mode & 0o777 == 0o600


def test_a_node_names_its_address_and_suits_a_clock_that_is_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("ray.util.get_node_ip_address", lambda: "203.0.113.7")
    tls.make_authority(tmp_path)
    (tmp_path / "node.pem").touch(0o644)
    tls.make_node(tmp_path, tmp_path / "node.pem")
    authority, node = (
        x509.load_pem_x509_certificate((tmp_path / name).read_bytes()) for name in ("authority.crt", "node.pem")
    )
    node.verify_directly_issued_by(authority)
    names = node.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert {ip_address("203.0.113.7"), ip_address("127.0.0.1")} <= set(names.get_values_for_type(x509.IPAddress))
    assert max(authority.not_valid_before_utc, node.not_valid_before_utc) < datetime.now(UTC) - timedelta(hours=12)
    assert (tmp_path / "node.pem").stat().st_mode & 0o777 == 0o600
