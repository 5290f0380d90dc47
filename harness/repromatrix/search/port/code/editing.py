"""Apply rules to one module."""

import ast
from collections.abc import Mapping
from functools import partial

from repromatrix.search.names.dotted import starts_with
from repromatrix.search.port.code.arguments import edit_arguments, written_arguments
from repromatrix.search.port.code.expressions import Argument, Filled, bind, needs_parentheses
from repromatrix.search.port.code.f_strings import fit_f_string, is_printed
from repromatrix.search.port.code.meanings import Meanings
from repromatrix.search.port.code.namespace import Namespace, last_module, renamed
from repromatrix.search.port.code.scopes import UserModule, bound_name
from repromatrix.search.port.code.sites import UseSite
from repromatrix.search.port.code.splices import Nesting, Refusal, Splice, flatten
from repromatrix.search.port.code.statements import Item, item_of, rewrite_imports
from repromatrix.search.port.code.syntax import Span
from repromatrix.search.port.model import Rule


def edit_module(
    module: UserModule,
    meanings: Meanings,
    rules: Mapping[UseSite, Rule],
    renames: Mapping[ast.AST, Rule],
    refused: dict[UseSite, str],
) -> "ModuleEdit":
    """`renames` has the mere renames in all modules, by their nodes."""
    # What becomes of an import depends on which of its uses are refused, and the reverse.
    while (edit := ModuleEdit(module, meanings, rules, renames, dict(refused))).refused != refused:
        refused = edit.refused
    if not module.document.accepts(flatten(module.text, edit.splices())):
        why = "With its edits, the file would not be valid Python."
        return ModuleEdit(module, meanings, rules, renames, dict.fromkeys(rules, why) | refused)
    return edit


class ModuleEdit:
    def __init__(
        self,
        module: UserModule,
        meanings: Meanings,
        rules: Mapping[UseSite, Rule],
        renames: Mapping[ast.AST, Rule],
        refused: dict[UseSite, str],
    ) -> None:
        self.module = module
        self.meanings = meanings
        self.refused = refused
        self.rules = {site: rule for site, rule in rules.items() if site not in refused}
        self.names = Namespace(module, meanings, renames)
        self.by_head = {site.head: rule for site, rule in self.rules.items() if site.head}
        self.edits: list[Splice] = []
        self.shapes: dict[ast.AST, ast.expr] = {}
        """The outermost node of what each template has put in a node's place."""
        self.replaced: set[ast.AST] = set()
        """The nodes whose text is written anew."""
        self.dropped: dict[ast.alias, UseSite] = {}

        imports = [site for site in self.rules if isinstance(site.node, ast.alias)]
        others = [site for site in self.rules if not isinstance(site.node, ast.alias)]
        imports.sort(key=lambda site: module.span(site.node))
        others.sort(key=lambda site: module.span(site.call or site.node).end)
        for step, sites in (
            (self._retarget, imports),
            (self._rename, imports),
            (self._use, others),
        ):
            for site in sites:
                try:
                    step(site, self.rules[site])
                except Refusal as refusal:
                    self.refused.setdefault(site, str(refusal))
        self._finish_imports()

    def splices(self, *, keeps_lines: bool = False) -> list[Splice]:
        changed, added = self.names.changed, self.names.added
        return self.edits + rewrite_imports(self.module, changed, added, keeps_lines=keeps_lines)

    def _is_pinned(self, alias: ast.alias) -> bool:
        """Return whether an import's name may be needed by more than the mentions that we see."""
        module, name = self.module, bound_name(alias)
        scope = module.scope_of[alias]
        return (
            name in module.unseen
            or isinstance(scope.node, ast.ClassDef)
            or (scope is module.top and self.meanings.is_exported(module, name))
            or any(
                not isinstance(mention.ctx, ast.Load) or self.meanings.of(module, mention) is None
                for mention in self.names.mentions(alias)
            )
        )

    def _all_follow(self, alias: ast.alias) -> bool:
        """Return whether a rule writes anew each mention of an import's name."""
        return not self._is_pinned(alias) and all(
            rule and (rule.new or rule.template) for rule in self._rules_of_mentions(alias)
        )

    def _rules_of_mentions(self, alias: ast.alias) -> list[Rule | None]:
        return [self.by_head.get(mention) for mention in self.names.mentions(alias)]

    def _retarget(self, site: UseSite, rule: Rule) -> None:
        """Have an import bind the new thing to the old name, or drop it."""
        alias = site.node
        assert isinstance(alias, ast.alias)
        old = item_of(self.module.imports[alias], alias)
        if rule.new is None and rule.template is None:
            return
        new = renamed(site.use.name, rule) if rule.template is None else ""
        # If only a package above it has moved, the rest of the name is what it was.
        is_within = site.use.name != rule.old
        if alias.name == "*":
            if not rule.is_rename:
                raise Refusal("The names that `*` takes from it cannot be rewritten.")
            self.names.changed[alias] = Item(new, "*")
            return
        if old.source is None and old.asname is None and "." in old.name:
            self.dropped[alias] = site
            item = Item(None, new if is_within else last_module(new, rule, new))
            scope = self.module.scope_of[alias]
            self.names.changed[alias] = item if new and self.names.can_bind(item, scope) else None
            return
        parent, _, last = new.rpartition(".")
        is_module = is_within or last_module(new, rule, new) == new
        is_importable = new and (is_module or last_module(new, rule, parent) == parent)
        follows = self._all_follow(alias)
        # Under the old name, a use that was left would call the new thing in the old way.
        rules = [rule, *filter(None, self._rules_of_mentions(alias))]
        is_same = all(one.is_rename for one in rules if one.old == rule.old)
        if not follows and not (is_importable and is_same):
            raise Refusal(f"Not every use of `{old.bound}` can be rewritten, so its import stays.")
        if follows and (not is_importable or parent == "builtins"):
            self.names.changed[alias] = None
            self.dropped[alias] = site
        elif parent and (old.source or not old.asname or not is_module):
            self.names.changed[alias] = Item(parent, last, None if last == old.bound else old.bound)
        else:
            self.names.changed[alias] = Item(None, new, None if new == old.bound else old.bound)

    def _rename(self, site: UseSite, rule: Rule) -> None:
        """Give an import the new thing's own name, where nothing depends on the old one."""
        alias, module = site.node, self.module
        assert isinstance(alias, ast.alias)
        item = self.names.changed.get(alias)
        if item is None or alias.asname or not item.asname or self._is_pinned(alias):
            return
        plain, scope = item._replace(asname=None), module.scope_of[alias]
        mentions = self.names.mentions(alias)
        if (
            not mentions  # It may be here for others to import.
            or len(scope.bindings[item.asname]) > 1
            or not self.names.can_bind(plain, scope)
            or any(is_printed(module, mention) for mention in mentions)
            or any(
                self.names.owner(plain.bound, module.scope_of[one]) not in (None, *scope.visible())
                for one in mentions
            )
        ):
            return
        is_repeated = any(
            other == plain
            and isinstance(node, ast.alias)
            and module.parents[module.imports[node]] is module.parents[module.imports[alias]]
            and module.is_unconditional(node)
            and module.span(node) < min(map(module.span, mentions))
            for other, _, node in self.names.imports()
        )
        self.names.changed[alias] = None if is_repeated else plain
        self.edits += [Splice(module.span(one), [plain.bound], Nesting.NAME) for one in mentions]
        if is_repeated:
            self.names.used.add((scope, plain.bound))

    def _use(self, site: UseSite, rule: Rule) -> None:
        spell = partial(self.names.spell, site=site, rule=rule)
        if site.is_set and (rule.new or rule.template):
            raise Refusal("The program also sets an attribute of this name.")
        if self._is_edited_variable(site, rule):
            return
        edits = []
        if rule.template is not None:
            edits = [self._template(site, rule, rule.template)]
        elif rule.changes_arguments and not (rule.new is None and self._is_aliased(site)):
            edits = edit_arguments(site, rule, spell)
        if rule.template is None and rule.new is not None:
            edits += self._member(site, rule.new) if site.head is None else self._name(site, rule)
        self.edits += [fit_f_string(self.module, site.node, edit) for edit in edits]

    def _is_edited_variable(self, site: UseSite, rule: Rule) -> bool:
        """Return whether a use reads a variable, and the edit belongs where that is set."""
        if not (site.meaning and isinstance(site.meaning.origin, ast.expr)):
            return False
        if rule.template is not None:
            return rule.parameters is None and starts_with(site.meaning.name, rule.old)
        there = self.names.renames.get(site.meaning.origin)
        return rule.is_rename and bool(there and (there.old, there.new) == (rule.old, rule.new))

    def _is_aliased(self, site: UseSite) -> bool:
        """Return whether a use is only given another name, whose calls are uses of their own."""
        match self.module.parents[site.node]:
            case ast.Assign(targets=[ast.Name() as name]):
                is_member = isinstance(self.module.scope_of[name].node, ast.ClassDef)
                return not is_member and self.meanings.of(self.module, name) is not None
        return False

    def _member(self, site: UseSite, new: str) -> list[Splice]:
        assert isinstance(site.node, ast.Attribute)
        name = new.rpartition(".")[2]
        if name != site.node.attr and name in site.defined:
            raise Refusal(f"The program's own class defines `{name}`.")
        end = self.module.span(site.node).end
        return [Splice(Span(end - len(site.node.attr), end), [name])]

    def _old_node(self, site: UseSite, rule: Rule) -> tuple[ast.expr, str]:
        """Return the shortest start of a dotted name that has all of `rule.old`, and its name."""
        node, name = site.node, site.use.name
        assert isinstance(node, ast.expr)
        renamed(name, rule)
        while name != rule.old and node is not site.head and isinstance(node, ast.Attribute):
            node, name = node.value, name.rpartition(".")[0]
        return node, name

    def _name(self, site: UseSite, rule: Rule) -> list[Splice]:
        module = self.module
        node, old = self._old_node(site, rule)
        new = renamed(old, rule)
        if new == old:
            return []
        spelled = self.names.spell(new, site, rule)
        is_in_case = isinstance(module.parents[node], ast.MatchValue | ast.MatchMapping)
        if is_in_case and "." not in spelled:
            raise Refusal("In a `case`, the new name would capture a value, not compare it.")
        start, end = module.span(node)
        owner, _, last = spelled.rpartition(".")
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == owner:
            return [Splice(Span(end - len(node.attr), end), [last])]
        if "#" in module.text[start:end]:
            raise Refusal("A comment within the name would be lost.")
        self.replaced.add(node)
        return [Splice(Span(start, end), [spelled])]

    def _template(self, site: UseSite, rule: Rule, template: str) -> Splice:
        module = self.module
        node: ast.expr
        receiver = None
        if site.head is None:
            assert isinstance(site.node, ast.Attribute)
            node, receiver = site.node, site.node.value
            if ast.unparse(receiver).startswith("super("):
                raise Refusal("Its receiver is `super()`, which cannot be passed on.")
        else:
            node, name = self._old_node(site, rule)
            if name != rule.old:
                raise Refusal(f"It is reached through a name for a part of `{rule.old}`.")
        named = node
        arguments: Mapping[str, Argument | str] = {"self": receiver} if receiver else {}
        written = [receiver] if receiver else []
        if rule.parameters is not None:
            call = module.parents[node]
            if not isinstance(call, ast.Call) or call.func is not node:
                raise Refusal("It is not called here, and only a call has a new form.")
            node, arguments = call, bind(rule.parameters, receiver, call)
            given = written_arguments(module, call)
            written += [one.value if isinstance(one, ast.keyword) else one for one in given]
        start, end = span = module.span(node)
        edges = [start, *(edge for one in written for edge in module.span(one)), end]
        if any("#" in module.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)):
            raise Refusal("A comment in the call would be lost.")
        if any(isinstance(parent, ast.pattern) for _, parent in module.ancestry(node)):
            raise Refusal("A `case` cannot hold the new expression.")
        filled = Filled(template, partial(self.names.spell, site=site, rule=rule), arguments)
        filled.check_effects(written)
        parts, shape = filled.parts(module, self.shapes)
        if needs_parentheses(shape, module.parents[node], node):
            is_own = isinstance(shape, ast.Tuple) and shape is filled.tree
            parts = parts if is_own else ["(", *parts, ")"]
        else:
            self.shapes[node] = shape
        if receiver is None:
            self.replaced.add(named)
        if module.text[start - 1 : start].isalpha():  # as in `return(a + b).append(c)`
            parts = [" ", *parts]
        return Splice(span, parts)

    def _finish_imports(self) -> None:
        """Drop the imports that the edit has left unused, and keep a package that is still used."""
        module, names = self.module, self.names
        for alias, written in names.libraries.items():
            mentions = names.mentions(alias)
            scope = module.scope_of[alias]
            is_needed = not all(self.replaced.intersection(module.chain(one)) for one in mentions)
            is_dotted = written.source is None and not written.asname and "." in written.name
            if alias in self.dropped:
                if names.targets(written.bound, scope) or not (is_needed or self._is_pinned(alias)):
                    continue
                if is_dotted:
                    names.added[module.imports[alias]].append(Item(None, written.bound))
                else:
                    why = f"`{written.bound}` is still used, so its import stays."
                    self.refused.setdefault(self.dropped[alias], why)
            elif mentions and not is_needed and not is_dotted and module.is_unconditional(alias):
                item = names.changed.get(alias, written)
                if item and (scope, item.bound) not in names.used and not self._is_pinned(alias):
                    names.changed[alias] = None
