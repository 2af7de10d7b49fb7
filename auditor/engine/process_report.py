"""Describe a simulated process in the terms of the report: its files, runtimes, calls, threads and bindings."""

from operator import attrgetter

from auditor import model
from auditor.facts.analysis import Analysis, name_of
from auditor.loader.mapped import Failure, Mapped
from auditor.runtimes.budget import Budget
from auditor.runtimes.loaded import LoadedRuntime
from auditor.text.printable import decoded


def describe(analysis: Analysis, with_bindings: bool) -> model.Process:
    process, inventory, path = analysis.process, analysis.inventory, analysis.path
    return model.Process(
        target=analysis.scenario.name,
        objects=tuple(_object(analysis, mapped) for mapped in process.objects),
        missing=tuple(_missing(analysis, failure) for failure in process.map.failures),
        runtimes=tuple(_runtime(analysis, runtime) for runtime in inventory.runtimes),
        calls=tuple(
            model.Calls(
                consumer=path(calls.consumer),
                family=calls.family.name,
                provider=path(calls.provider),
                vendor=calls.runtime.vendor if calls.runtime else "unknown",
                title=calls.family.title,
            )
            for calls in inventory.calls
        ),
        thread_budget=_budget(analysis, analysis.budget) if analysis.budget else None,
        bindings=_bindings(analysis) if with_bindings else None,
        package_kind=analysis.scenario.package_kind,
        threads=analysis.scenario.observed.threads,
    )


def _object(analysis: Analysis, mapped: Mapped) -> model.LoadedObject:
    load = mapped.groups[0].load
    return model.LoadedObject(
        path=analysis.path(mapped),
        soname=mapped.file.soname and decoded(mapped.file.soname),
        found_via=mapped.found_via,
        needed_by=analysis.path(mapped.needed_by) if mapped.needed_by else None,
        name=name_of(mapped),
        needs=tuple(dict.fromkeys(map(analysis.path, (*(mapped.dependencies or ()), *mapped.opens)))),
        system=analysis.process.platform.is_system(mapped.path),
        certain=mapped.certain,
        step=decoded(load.label) if load and load.label else None,
    )


def _missing(analysis: Analysis, failure: Failure) -> model.MissingLibrary:
    return model.MissingLibrary(
        name=decoded(failure.name),
        needed_by=analysis.path(failure.needed_by) if failure.needed_by else None,
        tried=tuple(map(analysis.process.platform.root.display, failure.tried)),
        refused=failure.refused,
        certain=failure.certain,
    )


def _runtime(analysis: Analysis, runtime: LoadedRuntime) -> model.Runtime:
    return model.Runtime(
        kind=runtime.kind,
        vendor=runtime.vendor,
        name=runtime.signature.name,
        version=runtime.version,
        threading=runtime.threading,
        integers=runtime.integers,
        linkage=runtime.linkage,
        paths=tuple(map(analysis.path, sorted(runtime.members, key=lambda mapped: mapped is not runtime.main))),
        evidence=tuple(
            f"{name_of(mapped)}: {decoded(clue)}"
            for mapped, identity in runtime.members.items()
            for clue in identity.evidence
        ),
        certain=any(mapped.certain for mapped in runtime.members),
        properties=analysis.catalog.kinds[runtime.kind].properties,
    )


def _budget(analysis: Analysis, budget: Budget) -> model.ThreadBudget:
    pools = (
        model.ThreadPool(
            runtime=demand.runtime.signature.name,
            path=analysis.path(demand.pool.main),
            threads=demand.threads,
            variable=demand.variable,
            is_set=demand.is_set,
        )
        for demand in budget.demands
    )
    return model.ThreadBudget(
        workers=budget.workers, cores=budget.cores, threads=budget.threads, pools=tuple(pools), exports=budget.exports
    )


def _bindings(analysis: Analysis) -> tuple[model.Binding, ...]:
    paths: dict[object, str] = {file: analysis.path(mapped) for file, mapped in analysis.process.by_file.items()}
    bindings: list[model.Binding] = []
    for file, mapped in analysis.process.by_file.items():
        consumer, providers = paths[file], mapped.bindings.by_reference()
        known = {
            (each.symbol.name, version.name if (version := each.symbol.version) else "", paths.get(provider, ""))
            for each in file.symbols.known_references()
            for provider in [providers.get(each, file)]
        }
        rows = [model.Binding(consumer, name, version or None, path or None) for name, version, path in sorted(known)]
        rows += [
            model.Binding(consumer, name, version.name if version else None, consumer)
            for name, version in file.symbols.other_lookups()
        ]
        bindings += sorted(rows, key=attrgetter("symbol"))
    return tuple(bindings)
