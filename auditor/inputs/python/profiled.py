"""The load profiles that apply in one environment."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache

from auditor.catalog.profiles import Opener, PlugIn, Profile
from auditor.inputs.python.finder import Finder, Module
from auditor.text.comparisons import compile_comparison

_RECORD = re.compile(r"(.+?)-(\d+(?:\.\d+)*).*\.(?:dist|egg)-info")


class Profiles:
    def __init__(self, profiles: Mapping[str, Profile], finder: Finder) -> None:
        self._profiles = profiles
        self._finder = finder
        self.get = cache(self._get)
        self.opener_names = {each.function.rpartition(".")[2] for one in profiles.values() for each in one.openers}
        self.plug_in_callers = {each.on_call for one in profiles.values() for each in one.plug_ins}

    def _get(self, name: str) -> Profile | None:
        """The profile of a module, unless it describes other versions than the one that is installed."""
        profile = self._profiles.get(name)
        return profile if profile and self._describes_installed(profile) else None

    def opener(self, name: str) -> Opener | None:
        """What is known of the function with this full name."""
        profiles = filter(None, (self.get(module) for module in self._profiles if name.startswith(f"{module}.")))
        return next((each for one in profiles for each in one.openers if f"{one.module}.{each.function}" == name), None)

    def plug_ins(self, module: Module) -> tuple[PlugIn, ...]:
        return profile.plug_ins if (profile := self.get(module.name)) else ()

    def main_libraries(self, module: Module) -> list[str]:
        patterns = profile.main_libraries if (profile := self.get(module.name)) else ()
        return [path for pattern in patterns for path in self._finder.files.glob(module.folder, pattern)]

    def _describes_installed(self, profile: Profile) -> bool:
        """A package that has no record of its version gets the profile."""
        version = self._installed_version(profile) if profile.versions else None
        return version is None or compile_comparison(profile.versions or "")(version)

    def _installed_version(self, profile: Profile) -> str | None:
        top = self._finder.find(profile.module.partition(".")[0])
        if top is None:
            return None
        wanted = (profile.distribution or top.name).lower().replace("-", "_")
        files, folders, _ = self._finder.files.listing(os.path.dirname(top.folder) if top.folders else top.folder)
        records = filter(None, map(_RECORD.fullmatch, sorted(files | folders)))
        return next((found[2] for found in records if fnmatchcase(found[1].lower(), wanted)), None)
