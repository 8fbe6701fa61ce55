"""A cohort with a planted value, and what a capture of a lab's bridge shows of it."""

import os
import shutil
import struct

import pytest

from platform.search import setup
from search_spaces.loading import load_space
from tests.helpers import table

PLANTED = "quillhaven"
TLS_RECORD = b"\x16\x03"  # how a handshake begins


def needs_programs(*names):
    missing = [name for name in names if not shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def write_cohort(folder):
    cohort = table(1000).rename(columns={"outcome": "died"}).replace({"sex": {"Male": PLANTED}})
    cohort.to_csv(folder / "cohort.csv", index=False)


def readable(folder, space):
    """Whether the capture holds the planted name, and how many of the rows, in the form in which workers get them."""
    data = {"path": str(folder / "cohort.csv"), "label": "died", "sensitive": ["sex"]}
    _, (fold,) = setup.load(load_space(str(space), data, None), None)
    traffic = (folder / "capture.pcap").read_bytes()
    return PLANTED.encode() in traffic, sum(row.tobytes() in traffic for row in fold.data.world.x)


def openings(folder):
    """The first bytes of each connection, by its two ends."""
    traffic, found = (folder / "capture.pcap").read_bytes(), {}
    position = 24  # after the file's header, each frame has one of 16 bytes, and then Ethernet's of 14
    while position < len(traffic):
        (length,) = struct.unpack_from("I", traffic, position + 8)
        packet = traffic[position + 30 : position + 16 + length]
        position += 16 + length
        segment = packet[4 * (packet[0] & 15) :]
        ports = struct.unpack_from("!HH", segment)
        if payload := segment[4 * (segment[12] >> 4) :]:
            ends = frozenset(zip((packet[12:16], packet[16:20]), ports, strict=True))
            found.setdefault(ends, payload[:64])
    return found
