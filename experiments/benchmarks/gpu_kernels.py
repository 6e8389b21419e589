"""The kernels that a generation launches on an H100, counted by compiling for one.

It needs no GPU, only JAX 0.12 or later with its CUDA plugin, and JAX_PLATFORMS=cpu. Nothing runs,
so these are not timings.
"""

import mmap
import re
from pathlib import Path

import jax_plugins
import numpy as np
from jax.experimental import topologies
from timing import print_header, print_row
from workloads import BOUND, GENERATIONS, HEADLINE

import jaxheur as jh
from jaxheur.sweeps import lower_block

LAUNCHES = r"= .*? (?:fusion|custom-call|copy|sort|scatter|gather|dot|reduce)\("


def h100():
    """A device to compile for, from the description that the plugin's binary holds."""
    [binary] = (path for f in jax_plugins.__path__ for path in Path(f).glob("xla_cuda*/xla_*.so"))
    with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        inside = data.find(b'device_description_str: "NVIDIA H100 80GB HBM3"')
        card = data[data.rfind(b"gpu_device_info {", 0, inside) : data.find(b"\0", inside)]
    found = topologies.get_topology_desc("", "cuda", target_config=card.decode(), topology="1x1x1")
    return found.devices[0]


def generation(hlo):
    """The kernels in one generation, and how many generations pass without a read by the host."""
    computations = dict(re.findall(r"^(?:ENTRY )?%([\w.-]+) .*?\n(.*?)^\}", hlo, re.M | re.S))

    def loops(text):
        for line in re.findall(r".* while\(.*", text):
            length = re.search(r'known_trip_count":\{"n":"(\d+)', line)
            yield (
                computations[re.search(r"body=%([\w.-]+)", line)[1]],
                int(length[1] if length else 1),
            )

    def kernels(body):
        return len(re.findall(LAUNCHES, body)) + sum(n * kernels(inner) for inner, n in loops(body))

    # The generations are the second level of loops, inside those over chunks or snapshots.
    entry = computations[re.search(r"^ENTRY %([\w.-]+)", hlo, re.M)[1]]
    return max((kernels(body), n) for outer, _ in loops(entry) for body, n in loops(outer))


if __name__ == "__main__":
    cities = jh.problems.tsp(np.random.default_rng(0).uniform(size=(100, 2)))
    workloads = [
        (jh.Problem(objective, jh.Box(-BOUND, BOUND, dim=dim)), kind(population=population), runs)
        for kind in (jh.PSO, jh.GA)
        for objective, runs, population, dim in HEADLINE
    ]
    device = h100()
    print_header("Algorithm", "Runs, population, dimension", "Kernels", "Generations a read")
    for problem, algorithm, runs in [*workloads, (cities, jh.ACO(population=25), 64)]:
        options = {"seeds": runs, "generations": GENERATIONS, "precision": "float32"}
        hlo = lower_block(problem, algorithm, device=device, **options).compile().as_text()
        shape = f"{runs}, {algorithm.population}, {problem.space.dim}"
        print_row(type(algorithm).__name__, shape, *generation(hlo))
