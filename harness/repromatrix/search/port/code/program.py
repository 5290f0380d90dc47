"""The user's code: where it uses libraries, and what it becomes under some rules."""

import ast
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from repromatrix.search.port.code.documents import Notebook, Script
from repromatrix.search.port.code.editing import ModuleEdit, edit_module
from repromatrix.search.port.code.meanings import Meanings
from repromatrix.search.port.code.scopes import UserModule
from repromatrix.search.port.code.sites import Finder, UseSite
from repromatrix.search.port.code.splices import Splice, flatten
from repromatrix.search.port.code.watching import watch
from repromatrix.search.port.model import Rule, Use


@dataclass(frozen=True)
class Edited:
    files: dict[str, bytes] = field(default_factory=dict)
    """Those that changed."""
    made: list[Use] = field(default_factory=list)
    """The uses that follow their rules now, if only through an edit of their import or alias."""
    refused: dict[Use, str] = field(default_factory=dict)


class Code:
    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self.unreadable: dict[str, str] = {}
        """Why each of these files, or some cells of a notebook, could not be read."""
        self._data: dict[str, bytes] = {}
        modules = {}
        for name in names:
            try:
                self._data[name] = (folder / name).read_bytes()
                document = (Notebook if name.endswith(".ipynb") else Script)(self._data[name])
            except SyntaxError as error:
                where = f" at line {error.lineno}" if error.lineno else ""
                self.unreadable[name] = f"It is not valid Python 3{where}: {error.msg}."
            except (OSError, ValueError, LookupError, RecursionError, MemoryError) as error:
                self.unreadable[name] = f"It cannot be read: {str(error) or 'too deep'}."
            else:
                modules[name] = UserModule(name, document)
                if document.broken:
                    cells = ", ".join(map(str, document.broken))
                    self.unreadable[name] = f"These cells are not valid Python 3: {cells}."
        self._meanings = Meanings(modules, names)
        self._finder = Finder(self._meanings, modules.values())
        self._sites = {site.use.place: site for site in self._finder.sites()}
        self.uses: list[Use] = sorted(site.use for site in self._sites.values())
        self._bare: dict[str, list[UseSite]] = defaultdict(list)
        """The uses that spell out nothing of a library's name, by that name."""
        for site in self._sites.values():
            if site.node is site.head:
                self._bare[site.use.name].append(site)

    def members(self, attribute: str) -> list[Use]:
        """Return each `X.attribute` whose class is not known from the source."""
        sites = [site for site in self._finder.members(attribute) if site.use.name.startswith(".")]
        return sorted(self._sites.setdefault(site.use.place, site).use for site in sites)

    def edit(self, rules: Mapping[Use, Rule]) -> Edited:
        edits, refused = self._edit(rules)
        files = self._write({edit.module: edit.splices() for edit in edits})
        return Edited(files, sorted(rules.keys() - refused.keys()), refused)

    def watched(
        self, rules: Mapping[Use, Rule], uses: Sequence[Use], function: str
    ) -> dict[str, bytes]:
        """Return the edited files, in which use number n also calls `function(n, receiver)`."""
        splices: dict[UserModule, list[Splice]] = defaultdict(list)
        for edit in self._edit(rules)[0]:
            splices[edit.module] = edit.splices(keeps_lines=True)
        for number, use in enumerate(uses):
            site = self._sites[use.place]
            splices[site.module] += watch(self._meanings, site, number, function)
        return self._write(splices)

    def _edit(self, rules: Mapping[Use, Rule]) -> tuple[list[ModuleEdit], dict[Use, str]]:
        by_module: dict[UserModule, dict[UseSite, Rule]] = defaultdict(dict)
        reasons: dict[UseSite, str] = {}
        for use, rule in rules.items():
            site = self._sites[use.place]
            if by_module[site.module].setdefault(site, rule).member_edit != rule.member_edit:
                reasons[site] = "Its values are of several classes, which need different edits."
        given = {site for sites in by_module.values() for site in sites}
        while True:
            renames: dict[ast.AST, Rule] = {
                site.node: rule
                for sites in by_module.values()
                for site, rule in sites.items()
                if rule.is_rename and site not in reasons
            }
            edits = [
                edit_module(module, self._meanings, sites, renames, reasons)
                for module, sites in by_module.items()
            ]
            for edit in edits:
                reasons |= edit.refused
            for origin in given:
                if origin.node in renames and (left := self._left_behind(origin, given, reasons)):
                    reasons[origin] = (
                        f"Its use in {left.file}, line {left.line}, has no safe edit, "
                        "and would reach the new thing by the old name."
                    )
            # A use may have counted on a rename that was then refused.
            if not any(site.node in renames for site in reasons):
                break
        sites = {use: self._sites[use.place] for use in rules}
        return edits, {use: reasons[site] for use, site in sites.items() if site in reasons}

    def _left_behind(
        self, origin: UseSite, given: set[UseSite], refused: Container[UseSite]
    ) -> Use | None:
        """Return a use that stays as it is, of the name that an import or an alias gives."""
        for site in self._bare.get(origin.use.name, ()):
            if site in refused or not (site in given or site.use.is_guarded):
                assert site.meaning
                is_repeated = origin.use.is_import and site.module is origin.module
                if site.meaning.origin is origin.node or is_repeated:
                    return site.use
        return None

    def _write(self, splices: Mapping[UserModule, list[Splice]]) -> dict[str, bytes]:
        files = {
            module.file: module.document.write(flatten(module.text, changes))
            for module, changes in splices.items()
        }
        return {file: data for file, data in files.items() if data != self._data[file]}
