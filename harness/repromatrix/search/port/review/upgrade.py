"""What one upgrade does to one use, and the first safe way round it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY
from repromatrix.search.names.dotted import prefixes
from repromatrix.search.port.model import CallShape, Gap, Removal, Rule, Use
from repromatrix.search.port.review.checking import RuleCheck, release
from repromatrix.search.port.review.inspector import Inspector
from repromatrix.search.port.review.offers import (
    Offer,
    as_function,
    by_position,
    from_table,
    in_place,
    same_object,
)
from repromatrix.search.port.review.rewriting import Form, names_in
from repromatrix.search.port.review.signatures import (
    Parameters,
    changed_defaults,
    misplaced,
)
from repromatrix.study.axes import PYTHON

_MAX_STEPS = 8


@dataclass(frozen=True)
class Upgrader:
    old: Inspector
    new: Inspector
    removal: Callable[[str, str, str, str, str | None], Removal]
    """Takes what `Miner.removal` does."""
    environment_of: Callable[[str, str], Inspector | None]
    """Gives a release of a package, with the others of its day."""
    has_failed: bool = False
    """Whether a run has failed at these uses, so that `**kwargs` is no sign that they work."""

    def outcome(self, use: Use) -> Form | Gap:
        """Return a use in a form that works, which may be its own, or why there is none."""
        self.old.want([use.name])
        self.new.want([use.name])
        package = self.old.package_of(use.name)
        if not (package and package in self.new.versions and self.old[prefixes(use.name)[0]]):
            return Form.of(use)
        if not (form := self._member(use) if use.is_member else self._as_known(use)):
            return Form.of(use)
        found = self._mended(form, package, self.old.versions.get(package, ""))
        if isinstance(found, Gap):
            return found if self.old[form.name] else form
        if not found.rule and self.has_failed and use.is_member:
            found = self._despite_member(form, package)
        return self._with_imports(found)

    def with_old_defaults(self, form: Form) -> Rule | None:
        """Return the rule that passes the defaults which have changed under a call."""
        if not form.call or (form.rule and form.rule.template):
            return None
        old, new = self._signatures(form)
        if not (old and new and (defaults := changed_defaults(form.call, old, new))):
            return None
        passed = ", ".join(f"{name}={value}" for name, value in defaults.items())
        return Rule(form.use.name, f"{form.name} no longer defaults to {passed}.", added=defaults)

    def _despite_member(self, form: Form, package: str) -> Form:
        """Do without a member that its class still has. It may be there only to raise."""
        function = as_function(form, self.old, self.new)
        offers = from_table(form, form.name, None, self.old)
        if function:
            offers.append(Offer(function))
        gap = Gap(f"{form.name} fails here in {self._release(package)}.", package)
        found = self._first_that_works(form, offers, self.old.versions[package], gap)
        return found if isinstance(found, Form) else form

    def _as_known(self, use: Use) -> Form:
        """Leave out the attributes that the program itself sets, such as its flags."""
        had = [x for x in prefixes(use.name) if self.old[x]][-1]
        is_whole = had == use.name or self.old[had].is_module
        return Form.of(use if is_whole else replace(use, name=had, call=None))

    def _member(self, use: Use) -> Form | None:
        """Name a member from a name of its class that both ends have, if it is to be reviewed."""
        owner, _, last = use.name.rpartition(".")
        if not (self.old[use.name] or (self.has_failed and self.old[owner])):
            return None  # only instances have it
        homes = [owner] if self.new[owner] else self.old[owner].aliases
        self.old.want(f"{x}.{last}" for x in homes)
        self.new.want(f"{x}.{last}" for x in homes)
        home = next((x for x in homes if self.new[x]), None)
        return Form.of(replace(use, name=f"{home}.{last}")) if home else None

    def _mended(self, form: Form, package: str, since: str) -> Form | Gap:
        """`since` is a release of the package in which this form worked."""
        if form.rule and not all(self.new[x] for x in names_in(form.rule)):
            return Gap(f"What took the place of {form.use.name} is gone too.", package)
        if form.rule and form.rule.template:
            return form
        if gone := self._first_gone(form):
            return self._renamed(form, gone, package, since)
        if form.rule and not self.new[form.name]:
            return Gap(f"{form.name} cannot be imported.", package)
        old, new = self._signatures(form)
        return self._refitted(form, form.call, old, new, package, since) if form.call else form

    def _first_gone(self, form: Form) -> str | None:
        use, names = form.use, prefixes(form.name)
        if use.is_member:
            return form.name if self.new[form.name].state == "gone" else None
        modules = (names if use.is_module else names[:-1]) if use.is_import else []
        for name in names:
            facts = self.new[name]
            # What lives on as an attribute will not do in an import statement.
            is_no_module = facts and name in modules and not facts.is_module and not form.rule
            if facts.state == "gone" or (is_no_module and self.old[name].is_module):
                return name
        return None

    def _renamed(self, form: Form, gone: str, package: str, since: str) -> Form | Gap:
        """Find another name for the start of a name that is gone, or for more of it."""
        names = prefixes(form.name)[gone.count(".") :]
        names = [x for x in names if x == gone or self.old[x.rpartition(".")[0]].is_module]
        removals = {x: self._removal(package, x, since) for x in names}
        before, offers = release(package, self.old.versions.get(package, "")), list[Offer]()
        if not form.use.is_member:
            for name in names:
                offers += same_object(name, self.old[name], removals[name].advice, before)
        for each in removals.values():
            offers += [Offer(x, last_with=each.last_with) for x in each.proven]
        for name in reversed(names):
            offers += from_table(form, name, None, self.old)
        for each in removals.values():
            offers += [Offer(x, needs_check=True, last_with=each.last_with) for x in each.advised]
        advice = next((x.advice for x in reversed(removals.values()) if x.advice), None)
        removed_in = next((x.removed_in for x in removals.values() if x.removed_in), None)
        subject = f"The module {gone}" if self.old[gone].is_module else gone
        why = f"{subject} is gone {self._since(package, removed_in)}."
        return self._first_that_works(form, offers, since, Gap(why, package, removed_in, advice))

    def _refitted(
        self,
        form: Form,
        call: CallShape,
        old: Parameters | None,
        new: Parameters | None,
        package: str,
        since: str,
    ) -> Form | Gap:
        """Make a call suit the new signature."""
        name, newest = form.name, self._release(package)
        if not new:
            return form
        if old and (named := misplaced(call, old, new)):
            why = f"{name} takes its arguments in another order, or only by name, in {newest}."
            # The parameters of another function may only happen to have the same names.
            offer = Offer(Rule(name, "", named=named), needs_check=not self.old[name])
            offers = [offer] if all(named.values()) else []
            return self._first_that_works(form, offers, since, Gap(why, package))
        because = f"{name} takes these arguments only by position in {newest}."
        if old and not form.rule and (step := by_position(form, call, old, new, because)):
            return form.after(step)
        for keyword in call.keywords:
            rows = [] if new.lists(keyword) else from_table(form, name, keyword, self.old)
            is_dropped = bool(old and old.lists(keyword)) and not new.lists(keyword)
            is_suspect = (self.has_failed and is_dropped) or (rows and is_dropped)
            if not new.takes(keyword) or (is_suspect and keyword not in new.tolerated):
                if not (form.rule or rows or (old and old.takes(keyword))):
                    return form  # it did not work before, or we misread its signature
                removal = self._removal(package, name, since, keyword)
                guesses = [*removal.advised, *in_place(name, keyword, old, new)]
                offers = [*map(Offer, removal.proven), *rows]
                offers += [Offer(x, needs_check=True, last_with=removal.last_with) for x in guesses]
                why = f"{name} takes no {keyword} {self._since(package, removal.removed_in)}."
                gap = Gap(why, package, removal.removed_in, removal.advice)
                return self._first_that_works(form, offers, since, gap)
        if new.binds(call) or not (form.rule or (old and old.binds(call))):
            return form
        lacking = next((x.name for x in new.left_out(call) if x.is_required), None)
        wish = f"needs the argument {lacking}" if lacking else "no longer takes these arguments"
        offers = from_table(form, name, lacking, self.old) if lacking else []
        gap = Gap(f"{name} {wish} in {newest}.", package)
        return self._first_that_works(form, offers, since, gap)

    def _first_that_works(
        self, form: Form, offers: Sequence[Offer], since: str, gap: Gap
    ) -> Form | Gap:
        if form.steps >= _MAX_STEPS:
            return gap
        package, steps = gap.package, []
        for offer in offers:
            # Each guess that rests on another multiplies the search, and seldom survives its check.
            is_far = offer.needs_check and offer.rule.new and form.steps > 1
            step = None if is_far else form.fitted(self._through_class(form, offer.rule))
            if step and self._is_progress(form, step):
                steps.append((replace(step, because=f"{gap.why} {step.because}".strip()), offer))
        names = [x for step, _ in steps for x in (form.after(step).name, *names_in(step))]
        self.new.want(names)
        self.old.want(names)
        # What leads straight to a name in good standing saves following a chain.
        steps.sort(key=lambda x: (x[1].needs_check, not self._is_current(form.after(x[0]))))
        for step, offer in steps:
            name = form.after(step).name
            if offer.is_alias and not (self.old[name] and self.new[name]):
                continue
            found = self._mended(form.after(step), package, offer.last_with or since)
            if isinstance(found, Gap):
                continue
            if not (offer.needs_check and found.rule):
                return found
            if evidence := self._evidence(form, offer, step, found.rule, package):
                because = f"{found.rule.because.replace(f' {evidence}', '')} {evidence}"
                return replace(found, rule=replace(found.rule, because=because))
        return gap

    def _is_current(self, form: Form) -> bool:
        if form.rule and form.rule.template:
            return True
        return all(self.new[x] and not self.new[x].is_deprecated for x in prefixes(form.name)[1:])

    def _evidence(
        self, form: Form, offer: Offer, step: Rule, whole: Rule, package: str
    ) -> str | None:
        """Say how an advised step is known to be right, alone or within a use's whole rule.

        The last release with the old spelling is installed only if the two ends cannot tell.
        """
        check = RuleCheck(form, step, package)
        if check.is_possible_in(self.old):
            return check.within(self.old)
        if found := RuleCheck(Form.of(form.use), whole, package).by_calls(self.old, self.new):
            return found
        last = self.environment_of(package, offer.last_with) if offer.last_with else None
        return check.within(last) if last and check.is_possible_in(last) else None

    def _through_class(self, form: Form, rule: Rule) -> Rule:
        """Name a member's successor in full, where the use names the class and not an instance."""
        owner = rule.old.rpartition(".")[0]
        if form.use.is_member or not (rule.new and owner and "." not in rule.new):
            return rule
        return rule if self.old[owner].is_module else replace(rule, new=f"{owner}.{rule.new}")

    def _is_progress(self, form: Form, step: Rule) -> bool:
        """Tell whether a rule changes anything, and leads to nothing private."""
        after = form.after(step)
        names = [*names_in(step), *([step.new] if step.new else [])]
        is_private = any(x.startswith("_") for name in names for x in name.split("."))
        is_changed = step.template or (after.name, after.call) != (form.name, form.call)
        return bool(is_changed) and not (is_private and "._" not in form.use.name)

    def _with_imports(self, form: Form) -> Form:
        """Say which modules and packages the new form needs."""
        if not (rule := form.rule):
            return form
        is_renamed = rule.new and not form.use.is_member
        names = [*names_in(rule), *([form.name] if is_renamed else [])]
        outside = (x for x in names if x.partition(".")[0] not in STANDARD_LIBRARY)
        packages = {self.new.package_of(x) or PYTHON for x in outside}
        packages -= {PYTHON, self.old.package_of(form.use.name) or ""}
        rule = replace(rule, modules=self.new.modules_in(names), requires=tuple(sorted(packages)))
        return replace(form, rule=rule)

    def _signatures(self, form: Form) -> tuple[Parameters | None, Parameters | None]:
        """Return the signature that a form's arguments were written for, and today's."""
        is_member = form.use.is_member
        old = self.old[form.name] or self.old[form.use.name]
        now = self.new[form.name].signature(is_member=is_member)
        if form.rule and not self.old[form.name] and form.rule.changes_arguments:
            return None, now
        return old.signature(is_member=is_member), now

    def _removal(self, package: str, name: str, since: str, keyword: str | None = None) -> Removal:
        newest = self.new.versions[package]
        return self.removal(package, name, since, newest, keyword) if since != newest else Removal()

    def _since(self, package: str, removed_in: str | None) -> str:
        return f"{'as of' if removed_in else 'in'} {self._release(package, removed_in)}"

    def _release(self, package: str, version: str | None = None) -> str:
        """Name a release, by default the one that the upgrade goes to."""
        return release(package, version or self.new.versions[package])
