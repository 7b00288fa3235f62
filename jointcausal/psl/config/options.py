"""Which of the reference's options are honoured, which cannot matter, and which are refused."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from jointcausal.errors import DataWarning, suggestion
from jointcausal.psl.config.document import Node
from jointcausal.psl.learning import STEPS
from jointcausal.psl.solver import MAX_ITERATIONS
from jointcausal.psl.syntax import MAX_NUMBER, Rule

_FLAGS = {
    "pam.throw": "strict",
    "inference.relax": "relax",
    "inference.relax.squared": "relax_squared",
}
_COUNTS = {"admmreasoner.maxiterations": "max_iterations", "gradientdescent.numsteps": "steps"}
_READ_BY_JOB = ("runtime.learn", "runtime.inference", "runtime.db.intids")
_GUIDED = "guidedrandomgridsearch"
_MULTIPLIER = "inference.relax.multiplier"
# Only these values are supported. The inference methods all seek the same optimum.
_SOLVERS = (
    "admminference",
    "mpeinference",
    "sgdinference",
    "dualbcdinference",
    "distributeddualbcdinference",
)
_FIXED = {
    "runtime.inference.method": _SOLVERS,
    "weightlearning.inference": _SOLVERS,
    "inference.initialvalue": ("random", "zero"),
    "inference.skip": ("false",),
    "runtime.inference.clearrules": ("false",),
    "runtime.output.atoms.all": ("false",),
    "runtime.validation": ("false",),
    "runtime.learn.method": ("structuredperceptron", _GUIDED),
}
# These tune the reference's solvers, storage and logs, and leave the optimum where it is.
_IDLE = (
    *("admmreasoner." + name for name in ("stepsize", "epsilonabs", "epsilonrel", "computeperiod", "primaldualbreak")),
    *("reasoner.*", "sgd.*", "duallcqp.*", "inference.normalize", "random.seed", "parallel.numthreads"),
    *("grounding.*", "*termstore.*", "atomstore.*", "rdbmsdatabase.*", "postgres.*", "runtime.db.*"),
    *("runtime.log.level", "runtimestats.*", "runtime.inference.commit", "*evaluator.*", "eval.*"),
)
_OUTPUTS = ("runtime.inference.output.*", "runtime.learn.output.*")
_LEARNING = (
    *("runtime.learn.method", "weightlearning.*", "gradientdescent.*", "minimizer.*", "pairedduallearner.*"),
    *("*gridsearch.*", "search.*", "hyperband.*", "gpp.*", "gppker.*"),
)


@dataclass(frozen=True)
class Options:
    strict: bool = True
    relax: bool = False
    relax_squared: bool = True
    relax_multiplier: float = 100.0
    max_iterations: int = MAX_ITERATIONS
    steps: int = STEPS
    on_grid: bool = False

    def relaxed(self, rules: list[Rule]) -> list[Rule]:
        """With heavy soft rules in place of the hard ones, if that was asked for."""
        if not self.relax:
            return rules
        weight = max(self.relax_multiplier * max((rule.weight for rule in rules if not rule.hard), default=0.0), 1.0)
        return [replace(r, weight=weight, squared=self.relax_squared) if r.hard else r for r in rules]


def read_options(given: Mapping[str, Node], learning: bool) -> Options:
    options = Options()
    for name, node in given.items():
        if name in _FLAGS:
            options = replace(options, **{_FLAGS[name]: node.flag()})  # type: ignore[arg-type]
        elif name in _COUNTS:
            options = replace(options, **{_COUNTS[name]: node.whole(2**31)})  # type: ignore[arg-type]
        elif name == _MULTIPLIER:
            options = replace(options, relax_multiplier=_positive(node))
        elif name in _READ_BY_JOB or _among(name, _IDLE) or (_among(name, _LEARNING) and not learning):
            continue
        elif name in _FIXED:
            if str(node.value).lower().rpartition(".")[2] not in _FIXED[name]:
                raise node.error(f"this value is not supported; the choices are: {', '.join(_FIXED[name])}")
            options = replace(options, on_grid=options.on_grid or str(node.value).lower().endswith(_GUIDED))
        elif _among(name, _OUTPUTS):
            warnings.warn(f"{node.where} has no effect; results go where --out says", DataWarning, stacklevel=2)
        else:
            known = [*_FLAGS, *_COUNTS, *_FIXED, _MULTIPLIER, *(idle for idle in _IDLE if "*" not in idle)]
            hint = "" if _among(name, _LEARNING) else suggestion(name, known)
            raise node.error(f"this option is not supported, and it could change the answer.{hint}")
    return options


def _among(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _positive(node: Node) -> float:
    try:
        number = float(node.text())
    except ValueError:
        number = math.nan
    if not 0 < number <= MAX_NUMBER:
        raise node.error("expected a positive number")
    return number
