from .bbob_suite import bbob as bbob
from .binary import knapsack as knapsack
from .binary import leading_ones as leading_ones
from .binary import onemax as onemax
from .classic import ackley as ackley
from .classic import griewank as griewank
from .classic import rastrigin as rastrigin
from .classic import ridged_ackley as ridged_ackley
from .classic import rosenbrock as rosenbrock
from .classic import schwefel as schwefel
from .classic import sphere as sphere
from .constrained import g01 as g01
from .constrained import g04 as g04
from .constrained import g06 as g06
from .constrained import g08 as g08
from .constrained import pressure_vessel as pressure_vessel
from .constrained import tension_spring as tension_spring
from .constrained import welded_beam as welded_beam
from .constrained_fronts import bnh as bnh
from .constrained_fronts import osy as osy
from .constrained_fronts import tnk as tnk
from .dtlz_suite import dtlz as dtlz
from .tours import tsp as tsp
from .tsplib_reader import tsplib as tsplib
from .wfg_suite import wfg as wfg
from .zdt_suite import zdt as zdt

__all__: list[str]
