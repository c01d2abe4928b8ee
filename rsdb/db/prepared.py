"""Planning a small INSERT once for all the times that it runs, since planning it takes longer than running it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rsdb.db.sql_text import Parameter, joined

_MOST_PLANS = 64
_MOST_USES = 100  # After any change to the catalog, DuckDB plans a statement at each use until it is prepared again.


@dataclass
class _Plan:
    name: str
    uses: int = 0


@dataclass
class PreparedStatements:
    """The statements that rsdb has prepared on one connection."""

    _plans: dict[str, _Plan] = field(default_factory=dict)

    def call(self, sql: str, parameters: Sequence[Parameter], run: Callable[[str], object]) -> str:
        """Return the EXECUTE for a statement with `$1`, `$2` and so on. If need be, `run` prepares it first."""
        if sql not in self._plans:
            if len(self._plans) == _MOST_PLANS:  # Their names are then used again, which replaces them.
                self._plans.clear()
            self._plans[sql] = _Plan(f"_rsdb_{len(self._plans)}")
        plan = self._plans[sql]
        if plan.uses % _MOST_USES == 0:
            run(f"PREPARE {plan.name} AS {sql}")
        plan.uses += 1
        return f"EXECUTE {plan.name}({joined(parameter.constant for parameter in parameters)})"
