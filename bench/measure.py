"""Runs tools in turn, and prints their medians."""

import dataclasses
import os
import pathlib
import re
import statistics
import subprocess
import time

from servers import Traffic, program


@dataclasses.dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    traffic: Traffic


def machine():
    model = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model[1] if model else os.uname().machine}), which the servers share"


def in_turn(tools, bench, rounds):
    """Taking turns spreads the machine's moods over all. The first round only warms the caches."""
    runs = {tool.name: [] for tool in tools}
    for _ in range(1 + rounds):
        for tool in tools:
            runs[tool.name].append(run(tool, bench))
    return {name: timed for name, (_, *tried) in runs.items() if (timed := list(filter(None, tried)))}


def run(tool, bench):
    """`None` if a peer has crashed."""
    peak, messages = bench.folder / "peak", bench.folder / "messages"
    # A child of Python's would count Python's memory as its own.
    command = [program("time"), "--quiet", "--format", "%M", "--output", peak, *tool.command()]
    # No proxy, no config file and no setting of the user's gets in.
    environment = {"HOME": bench.folder, "PATH": os.environ["PATH"]}
    if bench.url and bench.url.startswith("https:"):
        environment["SSL_CERT_FILE"] = bench.folder / "ca.pem"
    with messages.open("w") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=bench.folder, env=environment, stdout=subprocess.DEVNULL, stderr=stderr)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    traffic = bench.nginx.traffic() if bench.nginx else Traffic(0, 0, 0)
    if child.returncode in tool.statuses:
        return Run(seconds, usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024, traffic)
    failure = f"{tool.name.strip()}, which exited with {child.returncode}"
    if not tool.is_peer:
        raise RuntimeError(f"{failure}:\n{messages.read_text()[-2000:]}")
    bench.left_out.append(f"a run of {failure}")
    return None


COLUMNS = [
    ("wall s", ".3f", lambda run: run.seconds),
    ("CPU s", ".3f", lambda run: run.cpu_seconds),
    ("peak MB", ".0f", lambda run: run.peak_bytes / 1e6),
]

TRAFFIC = [
    ("requests", ",.0f", lambda run: run.traffic.requests),
    ("URLs", ",.0f", lambda run: run.traffic.urls),
    ("body MB", ".1f", lambda run: run.traffic.body_bytes / 1e6),
]


def print_table(results):
    first = next(iter(results.values()))
    heads = [f"{head:>9}{'ratio':>7}" for head, _, _ in COLUMNS] + [f"{head:>11}" for head, _, _ in TRAFFIC]
    print(f"  {'':20}{''.join(heads)}  wall, least to most")
    for name, runs in results.items():
        cells = [f"{median(runs, of):9{form}}{median(runs, of) / median(first, of):7.2f}" for _, form, of in COLUMNS]
        cells += [f"{median(runs, of):11{form}}" for _, form, of in TRAFFIC]
        seconds = [run.seconds for run in runs]
        print(f"  {name:20}{''.join(cells)}  {min(seconds):.3f} to {max(seconds):.3f}", flush=True)


def median(runs, of):
    return statistics.median(map(of, runs))
