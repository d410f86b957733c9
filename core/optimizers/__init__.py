"""The optimiser registry. Each minimises a black-box cost over the unit cube."""

from .base import Optimizer
from .bfo import BacterialForaging
from .eho import ElephantHerding
from .eo_ssa import SquirrelSearch
from .gsa import GravitationalSearch
from .hgsapso import GravitationalSwarm
from .pso import ParticleSwarm
from .random_search import RandomSearch
from .sflo import FrogLeaping

OPTIMIZERS: dict[str, Optimizer] = {
    "pso": ParticleSwarm(),
    "gsa": GravitationalSearch(),
    "hgsapso": GravitationalSwarm(),
    "sflo": FrogLeaping(),
    "bfo": BacterialForaging(),
    "eo-ssa": SquirrelSearch(),
    "eho": ElephantHerding(),
    "random": RandomSearch(),
}
