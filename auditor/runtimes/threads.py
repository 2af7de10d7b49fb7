"""How many threads each runtime will start, and the settings that fit a machine."""

import re
from collections.abc import Mapping

from msgspec import Struct

from auditor.catalog.signatures import ThreadControl
from auditor.runtimes.calls import Inventory
from auditor.runtimes.instances import Instance


class Demand(Struct, frozen=True, kw_only=True):
    """The threads that one runtime uses."""

    runtime: Instance
    pool: Instance
    """Whose threads they are: its own, or those of the OpenMP or TBB runtime that it runs on."""
    threads: int
    variable: str | None
    """The variable that decides now or, if none is set, the one to set."""
    is_set: bool
    own_variable: str | None
    """The variable that beats all others."""


class Budget(Struct, frozen=True, kw_only=True):
    workers: int
    cores: int
    demands: tuple[Demand, ...]

    @property
    def share(self) -> int:
        """The threads that one worker can keep busy."""
        return max(self.cores // self.workers, 1)

    @property
    def pools(self) -> dict[Instance, int]:
        return {
            pool: max(demand.threads for demand in self.demands if demand.pool is pool)
            for pool in (demand.pool for demand in self.demands)
        }

    @property
    def threads(self) -> int:
        """Workers x pools x threads. A pool of one starts no thread beside the worker's own."""
        return self.workers * max(sum(size for size in self.pools.values() if size > 1), 1)

    @property
    def oversubscribed(self) -> bool:
        """A worker uses its pools in turn, so pools that each keep to its share are as good as it gets."""
        return self.threads > self.cores and any(size > self.share for size in self.pools.values())

    @property
    def exports(self) -> tuple[str, ...]:
        variables = dict.fromkeys(demand.own_variable for demand in self.demands if demand.own_variable)
        return tuple(f"{variable}={self.share}" for variable in variables)


def budget(inventory: Inventory, env: Mapping[str, str], workers: int, cores: int) -> Budget:
    threaded = [
        runtime
        for runtime in inventory.runtimes
        if runtime.threading != "sequential" and not inventory.is_idle(runtime)
    ]
    demands = (_demand(runtime, _pool_of(runtime, inventory), env, cores) for runtime in threaded)
    return Budget(workers=workers, cores=cores, demands=tuple(filter(None, demands)))


def requested(runtime: Instance, env: Mapping[str, str]) -> tuple[str, int] | None:
    """The variable that sets a runtime's threads, with its number, if one is set."""
    control = _control(runtime)
    numbers = ((variable, _number(env, variable)) for variable in (control.variables if control else ()))
    return next(((variable, number) for variable, number in numbers if number), None)


def is_held_to_one(runtime: Instance, env: Mapping[str, str]) -> bool:
    setting = requested(runtime, env)
    return setting is not None and setting[1] == 1


def _control(runtime: Instance) -> ThreadControl | None:
    return next((each for each in runtime.signature.threads if each.threading in (None, runtime.threading)), None)


def _number(env: Mapping[str, str], variable: str | None) -> int:
    """A list, as OMP_NUM_THREADS may be, starts with the outermost level. Anything else counts as unset."""
    found = re.match(r"\s*\+?(\d{1,9})", env.get(variable or "", ""))
    return int(found[1]) if found else 0


def _pool_of(runtime: Instance, inventory: Inventory) -> Instance:
    if runtime.kind in ("openmp", "tbb") or runtime.threading not in ("openmp", "tbb"):
        return runtime
    called = (
        calls.runtime
        for calls in inventory.calls
        if calls.consumer is runtime.threading_part and calls.runtime and calls.runtime.kind == runtime.threading
    )
    return next(called, None) or next(
        (other for other in inventory.runtimes if other.kind == runtime.threading), runtime
    )


def _demand(runtime: Instance, pool: Instance, env: Mapping[str, str], cores: int) -> Demand | None:
    if not (control := _control(runtime)):
        return None
    own_variable = next(iter(control.variables), None)
    asked = requested(runtime, env)
    variable, threads = asked or (own_variable, control.default or cores)
    if control.capped:
        threads = min(threads, cores)
    is_set = asked is not None
    limit_variable = (_control(pool) or control).limit
    if 0 < (limit := _number(env, limit_variable)) < threads:
        variable, threads, is_set = limit_variable, limit, True
    return Demand(
        runtime=runtime, pool=pool, threads=threads, variable=variable, is_set=is_set, own_variable=own_variable
    )
