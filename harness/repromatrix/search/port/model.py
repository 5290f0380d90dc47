"""What the parts of `port` hand to each other: a use of a name, and a rule or a gap for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class CallShape:
    positional: int = 0
    """How many arguments come before any `*`."""
    keywords: tuple[str, ...] = ()
    is_starred: bool = False
    """Whether it has `*args` or `**kwargs`, so that not all its arguments are known."""
    literals: tuple[tuple[str, str], ...] = ()
    """Each keyword whose value is a tuple or a list of constants, with that value's source."""


@dataclass(frozen=True, order=True)
class Use:
    """One place at which the user's code imports or names something of a library."""

    file: str
    """From the program's working folder."""
    line: int
    """In the unedited file. A notebook's lines are those of its JSON."""
    column: int
    name: str
    """The whole dotted name, whatever the file calls it, as in `jax.numpy.clip`.

    A member is named from its class, as in `pandas.DataFrame.append`, or as `.append` while
    its class is unknown.
    """
    call: CallShape | None = field(default=None, compare=False)
    is_member: bool = False
    """Whether it is reached through an instance, which is then not among the arguments."""
    is_import: bool = False
    is_guarded: bool = field(default=False, compare=False)
    """Whether the code allows for its absence, as with `except ImportError` or `hasattr`."""
    cell: int | None = None
    """In a notebook, the number of its cell, from 1."""
    is_module: bool = field(default=False, compare=False)
    """Whether the whole name must be a module: `import a.b`, as against `from a import b`."""

    @property
    def place(self) -> tuple[str, int, int]:
        return self.file, self.line, self.column


@dataclass(frozen=True)
class Rule:
    """How to write a use anew, so that it does what it did."""

    old: str
    """The use's name, or the start of it."""
    because: str
    """A sentence: what changed in which release, and how the new form is known to agree."""
    new: str | None = None
    """The dotted name in place of `old`, such as `builtins.float`. Of a member, its last part."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """The new name of each keyword that has one."""
    dropped: tuple[str, ...] = ()
    """Keywords that had no effect."""
    added: Mapping[str, str] = field(default_factory=dict)
    """Keywords to pass, each with its value's source. Names in that are whole dotted ones."""
    named: Mapping[int, str] = field(default_factory=dict)
    """The keyword that each of these positional arguments, counted from 0, is to be given."""
    parameters: str | None = None
    """With `template`: the old signature, such as `self, other, axis=0`. None for no call."""
    template: str | None = None
    """An expression in place of the whole use, of its parameters and of whole dotted names."""
    requires: tuple[str, ...] = ()
    """The packages that the new form needs, and the old did not."""
    modules: Mapping[str, bool] | None = None
    """The submodules on the way to the new form's names, each with whether it needs an import.

    An example is `{"scipy.integrate": True}`. With None, they are guessed from the names.
    """

    @property
    def changes_arguments(self) -> bool:
        return bool(self.keywords or self.dropped or self.added or self.named)

    @property
    def is_rename(self) -> bool:
        """Whether the new name can stand for the old one wherever that goes."""
        return self.new is not None and self.template is None and not self.changes_arguments

    @property
    def member_edit(self) -> "Rule":
        """What it does to a member, which is equal for two classes that need the same edit."""
        new = self.new and self.new.rpartition(".")[2]
        return replace(self, old="", because="", new=new, requires=(), modules=None)


Rules = Mapping[Use, Rule]


@dataclass(frozen=True)
class Gap:
    """Why a use that no longer works has no safe rule."""

    why: str
    package: str
    """The distribution that had it, or `python`."""
    removed_in: str | None = None
    advice: str | None = None
    """What the package's own releases say to do."""


@dataclass(frozen=True)
class Review:
    """What an upgrade does to some uses. Those that it leaves alone are in none of these."""

    rules: Mapping[Use, Rule] = field(default_factory=dict)
    gaps: Mapping[Use, Gap] = field(default_factory=dict)
    defaults: Mapping[Use, Rule] = field(default_factory=dict)
    """Rules that pass an old default. One is needed only if the run shows that it is."""


@dataclass(frozen=True)
class Removal:
    """What a package's releases say of a name or a keyword that is gone."""

    last_with: str | None = None
    """The last release in which it works. If any has the new spelling too, this one does."""
    removed_in: str | None = None
    advice: str | None = None
    proven: tuple[Rule, ...] = ()
    """Rules that the releases' own source shows to be exact: an alias, or a mere forwarder."""
    advised: tuple[Rule, ...] = ()
    """Rules that are only read from a message or guessed from a move, and must be checked."""
