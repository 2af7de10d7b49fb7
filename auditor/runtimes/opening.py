"""What a runtime such as libmkl_rt opens by itself at first use. ldd cannot see these files."""

from auditor.catalog.signatures import Choice, Opening
from auditor.globs import words
from auditor.loader.mapped import Mapped
from auditor.loader.process import Process
from auditor.loader.search import Found
from auditor.runtimes.evidence import passes
from auditor.runtimes.recognition import Recogniser
from auditor.scenario import Load


def openings(recogniser: Recogniser, mapped: Mapped) -> list[Opening]:
    return [opening for identity in recogniser.identities(mapped.file).values() for opening in identity.part.opens]


def use(process: Process, recogniser: Recogniser, opener: Mapped) -> None:
    """Call into a file for the first time."""
    suffix = "".join((opener.file.soname or opener.name).rpartition(".so")[1:])
    for opening in openings(recogniser, opener):
        choice = next((choice for choice in opening.choices if _applies(choice, opening, process, opener)), None)
        for name in words(choice.open) if choice else ():
            path = _locate(name.replace("{suffix}", suffix), opening, process, opener)
            load = Load(path=path, mode=opening.mode, lazy=True, caller=opener.path, certain=opener.certain)
            process.dlopen(load, opener)


def _applies(choice: Choice, opening: Opening, process: Process, opener: Mapped) -> bool:
    value = process.env.get(opening.variable or "", "").upper()
    return (
        (not choice.values or value in map(str.upper, words(choice.values)))
        and (not choice.loaded or any(map(process.map.named, words(choice.loaded))))
        and passes(choice.if_, opener.file)
    )


def _locate(name: str, opening: Opening, process: Process, opener: Mapped) -> str:
    for folder in opening.folders:
        path = f"{opener.origin}/{name}" if folder == "." else f"{opener.origin}/{folder}/{name}"
        if isinstance(process.map.search.find(path, opener), Found):
            return path
    return name
