"""Runs inside a private network namespace: a small sweep, and a list of every socket that it opens.

There is no route but loopback, so the kernel counts each attempt to reach anything else.
"""

import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path


def unroutable():
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


def status(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=20).status
    except urllib.error.HTTPError as error:
        return error.code


if __name__ == "__main__":
    line = [sys.executable, "-m", "platform.sweep", "--space", "cicfm_pareto", "--trials", "3", "--dashboard"]
    line += ["--set", "data.rows=600", "--seeds", "1", "--cpus", "1"]
    log, sockets, dashboard = Path(sys.argv[1], "log"), set(), None
    with (
        log.open("w") as output,
        subprocess.Popen([*line, "--out", f"{sys.argv[1]}/run"], stdout=output, stderr=output) as sweep,
    ):
        while sweep.poll() is None:
            listing = subprocess.run(["ss", "-Htuan"], capture_output=True, text=True, check=True).stdout
            sockets |= {end for row in listing.splitlines() for end in row.split()[4:6] if not end.endswith(":*")}
            if dashboard is None and (url := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                dashboard = status(url[0])
            time.sleep(0.2)
    assert sweep.returncode == 0, log.read_text()
    addresses = sorted({end.rpartition(":")[0] for end in sockets})
    print(
        json.dumps(
            {"sockets": sorted(sockets), "addresses": addresses, "unroutable": unroutable(), "dashboard": dashboard}
        )
    )
