"""Certificates for Ray's TLS: `tls.py authority FOLDER`, and then on each node `tls.py node FOLDER FILE`.

Ray checks that a certificate names the address that it dialled. An autoscaled node's address is not known in advance,
so each node makes its own certificate when it starts, and signs it with the authority's key.
"""

import secrets
import socket
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import psutil
import ray
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LIFETIME = timedelta(days=3650)
LEAST_TIME_LEFT = timedelta(days=365)
CLOCK_ERROR = timedelta(days=1)  # a node whose clock is behind must accept a new certificate too
PEM = serialization.Encoding.PEM


def make_authority(folder: Path) -> None:
    """Write `authority.crt` and `authority.key`. One that is not about to expire is kept, as running nodes trust it."""
    public, private = folder / "authority.crt", folder / "authority.key"
    if public.exists() and private.exists():
        expires = x509.load_pem_x509_certificate(public.read_bytes()).not_valid_after_utc
        if expires > datetime.now(UTC) + LEAST_TIME_LEFT:
            return
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN=fairsweep {secrets.token_hex(8)}")
    draft = _draft(key).subject_name(name).issuer_name(name)
    draft = draft.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    _write_privately(private, _as_text(key))
    public.write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(PEM))


def make_node(folder: Path, file: Path) -> None:
    """Write a certificate for this machine's addresses, signed by the authority in `folder`, and its key to `file`."""
    authority = x509.load_pem_x509_certificate((folder / "authority.crt").read_bytes())
    signer = serialization.load_pem_private_key((folder / "authority.key").read_bytes(), password=None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    addresses = {ray.util.get_node_ip_address()}
    for interface in psutil.net_if_addrs().values():
        addresses |= {entry.address for entry in interface if entry.family == socket.AF_INET}
    names = [x509.DNSName("localhost"), *(x509.IPAddress(ip_address(address)) for address in addresses)]

    key = ec.generate_private_key(ec.SECP256R1())
    draft = _draft(key).subject_name(x509.Name.from_rfc4514_string("CN=fairsweep node")).issuer_name(authority.subject)
    draft = draft.add_extension(x509.SubjectAlternativeName(names), critical=False)
    _write_privately(file, draft.sign(signer, hashes.SHA256()).public_bytes(PEM) + _as_text(key))


def _draft(key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    draft = x509.CertificateBuilder().public_key(key.public_key()).serial_number(x509.random_serial_number())
    return draft.not_valid_before(now - CLOCK_ERROR).not_valid_after(now + LIFETIME)


def _as_text(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _write_privately(file: Path, content: bytes) -> None:
    file.unlink(missing_ok=True)
    file.touch(mode=0o600, exist_ok=False)
    file.write_bytes(content)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["authority", folder]:
            make_authority(Path(folder))
        case ["node", folder, file]:
            make_node(Path(folder), Path(file))
        case _:
            sys.exit(__doc__)
