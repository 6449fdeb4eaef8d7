"""`Study`: every option, declared once.

A declaration gives the library's keyword, its check, its line in the docstrings, and the command's
option with its help. Nothing here imports numpy, so that `farm --help` is instant.
"""

import inspect
import textwrap
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal, NamedTuple, TypeVar

from farm.errors import FarmError, check_choice, check_count, check_keywords, check_share
from farm.wording import as_names

Names = Sequence[Hashable]  # columns, or items such as "age is High"
Check = Callable[[str, Any], None]  # of an option's name and value
Documented = TypeVar("Documented", bound=Callable[..., Any])

MAX_TERMS, USUAL_LENGTH, DEFAULT_LIMIT = 15, 3, 10_000_000


class Form(NamedTuple):
    """The values that an option takes. `cli.options` says how each form is typed."""

    metavar: str
    python_type: str
    check: Check
    choices: Sequence[str] = ()
    keeps_none: bool = False  # None is a value, and does not stand for the default
    is_path: bool = False  # text names a file that is read


def _check_column(name: str, value: object) -> None:
    if not isinstance(value, Hashable):
        raise FarmError(f"{name} is the name of a column; put its values in the table.")


def _must_be(what: str, fits: Callable[[Any], bool]) -> Check:
    def check(name: str, value: object) -> None:
        if not fits(value):
            raise FarmError(f"{name} must be {what}, not {value!r:.60}.")

    return check


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _are_labels(value: Any) -> bool:
    return all(isinstance(each, Hashable) for each in (value if _is_list(value) else [value]))


def _is_mapping(fits: Callable[[Any], bool], value: object) -> bool:
    return isinstance(value, Mapping) and all(map(fits, value.values()))


def _is_a(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def _check_columns(name: str, value: object) -> None:
    for column in value if isinstance(value, list | tuple) else [value]:
        _check_column(name, column)


def _check_flag(name: str, value: object) -> None:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise FarmError(f"{name} must be True or False, not {value!r}.")


def _check_terms(name: str, value: Any) -> None:
    check_count(name, value, least=2)
    if value > MAX_TERMS:
        raise FarmError(f"{name} must be from 2 to {MAX_TERMS}, not {value}.")


def _check_cuts(name: str, value: Any) -> None:
    if not _is_mapping(lambda cuts: _is_list(cuts) and len(cuts) > 0, value):
        raise FarmError(f'{name} must give a list for each column, as in {{"size": [20, 50]}}.')
    for column, cuts in value.items():
        numbers = all(isinstance(cut, Real) and abs(float(cut)) < 1e300 for cut in cuts)
        if not (numbers and len(cuts) < MAX_TERMS and all(a < b for a, b in pairwise(cuts))):
            raise FarmError(f"The cuts of {column!r} must be 1 to {MAX_TERMS - 1} rising numbers.")


def _check_shares(name: str, values: Iterable[object]) -> None:
    for value in values:
        check_share(name, value)


def _check_counts(name: str, value: Any) -> None:
    for count in value if _is_list(value) and len(value) else [value]:
        check_count(name, count)


def _count(least: int) -> Form:
    return Form("N", "int", partial(check_count, least=least))


def _choice(*choices: str) -> Form:
    listed = ", ".join(f'"{choice}"' for choice in choices)
    return Form("", f"{{{listed}}}", partial(check_choice, choices=choices), choices)


def _text(metavar: str) -> Form:
    """Its content is checked where it is used, against the table or the file."""
    return Form(metavar, "str", _must_be("text", _is_a(str)))


def _file_or(metavar: str, kind: str, fits: Callable[[Any], bool]) -> Form:
    check = _must_be(f"a {kind} or a path", lambda v: isinstance(v, str | PathLike) or fits(v))
    return Form(metavar, f"{kind} or path", check, is_path=True)


COLUMN = Form("COLUMN", "str", _check_column)
NAMES = Form("A,B", "list of str", _must_be("a list of names", _are_labels))
SHEETS = Form("A,B", "str, int or list", NAMES.check)
SPELLINGS = Form("A,B", "list", _must_be("a list of values", _are_labels))
LABEL = Form("VALUE", "str", _must_be("one value", _is_a(Hashable)))
TIMES = Form("COLUMN", "str or list of str", _check_columns)
FLAG = Form("", "bool", _check_flag, keeps_none=True)
TIME = Form("TIME", "float", _must_be("a number", _is_a(Real)))
SIZE = Form("SIZE", "str", _must_be('a size, such as "2GB"', _is_a(str | Real)))
ADDRESS = _text("ADDRESS")
SHARE = Form("SHARE", "float", check_share)
SHARE_OR_ZERO = SHARE._replace(check=partial(check_share, zero=True))
SHARES = Form("A,B", "list of float", _check_shares)
COUNTS = Form("N,N", "int or list of int", _check_counts)
LENGTH = Form("N", "int or None", partial(check_count, optional=True), keeps_none=True)
THREADS = Form("N", "int", _must_be("a whole number", _is_a(Integral | None)), keeps_none=True)
ORDERS = Form(
    "COLUMN=A,B",
    "dict of lists",
    _must_be(
        'a list for each column, as in {"stage": ["I", "II"]}',
        partial(_is_mapping, lambda order: _is_list(order) and _are_labels(order)),
    ),
)
CUTS = Form("COLUMN=20,50", "dict of lists", _check_cuts)
_is_renaming = partial(_is_mapping, _is_a(Hashable))
RENAMING = Form(
    "THEIRS=OURS,...", "dict", _must_be('a dict, such as {"theirs": "ours"}', _is_renaming)
)
RECODING = Form(
    "COLUMN=THEIRS:OURS,...",
    "dict of dicts",
    _must_be('a dict of dicts, such as {"grade": {"I": 1}}', partial(_is_mapping, _is_renaming)),
)
CLASS_WEIGHTS = Form(
    "",
    '"balanced" or dict',
    _must_be('"balanced" or a dict', lambda v: str(v) == "balanced" or _is_mapping(_is_a(Real), v)),
    ["balanced"],
)


@dataclass(frozen=True)
class Option:
    group: str  # its heading in `--help`
    form: Form
    calls: str  # the commands and library calls that take it, with spaces between
    help: str
    default: Any = None
    usual: str = ""  # the default in words, where it is chosen from the data
    flag: str = ""  # on the command line, where that is not its name
    needs: str = ""  # other options, with spaces between, without any of which it does nothing
    needs_in: str = ""  # the calls in which it does so, unless that is all of them
    parameter: str = ""  # of the estimators that it is handed to
    several_in: str = ""  # the call in which this number may be a list of them

    def is_default(self, value: Any) -> bool:
        return value is None if self.default is None else bool(value == self.default)


def _declare(group: str, form: Form, calls: str, help: str, **details: Any) -> Any:
    option = Option(group, form, calls, help, **details)
    return field(default_factory=lambda: option.default, metadata={"option": option})


COMMON, FOLLOW_UP, RULES, COLUMNS, MODELS, READING, RUNNING = GROUPS = (
    "Options", "Time to an event", "Which rules", "Columns and terms", "Models and their tests",
    "Reading the file", "Running",
)  # fmt: skip
_common, _follow_up, _rules, _columns, _models, _reading, _running = (
    partial(_declare, group) for group in GROUPS
)
_SEARCHES = "mine compare report"
_FITS = "evaluate train risk_groups"
_OUTCOMES = f"{_SEARCHES} {_FITS} select"
_TABLES = f"{_OUTCOMES} inspect cluster"
_FILES = f"{_TABLES} validate predict read_table"


@dataclass(frozen=True, kw_only=True, repr=False)
class Study:
    """What the user declares: how to read the file, what its columns mean, and what to look for.

    It is checked once, and passed whole from a command or a call to its last stage.
    """

    # fmt: off
    target: Hashable | None = _common(
        COLUMN, f"{_TABLES} validate", "The outcome.", usual="the one that the data declare")
    positive: Any = _common(
        LABEL, f"{_OUTCOMES} inspect validate", "The target's value that is the event.",
        usual="chosen", needs="time treatment", needs_in="mine compare select train inspect")
    ignore: Names = _common(NAMES, f"{_TABLES} validate", "Columns to leave out.", default=())
    adjust: Names = _common(
        NAMES, _OUTCOMES, "Known factors, to which a finding, a pick or a model must add.",
        default=(), parameter="adjust")
    treatment: Hashable | None = _common(
        COLUMN, "mine report inspect validate", "The column of two arms, to ask who benefits.")
    control: Any = _common(
        LABEL, "mine report inspect validate", "The arm that the other is compared with.",
        usual="no, placebo, 0 and the like", needs="treatment", needs_in="mine report inspect")

    time: Any = _follow_up(
        TIMES, f"{_OUTCOMES} inspect validate",
        "Time to the target's event, or to the last visit. Of several, the first that is known.")
    start: Hashable | None = _follow_up(
        COLUMN, f"{_OUTCOMES} inspect validate",
        "The date at which follow-up starts, where the time is a date. Times are then in days.",
        needs="time")
    censored: Sequence[Any] = _follow_up(
        NAMES, f"{_OUTCOMES} inspect validate",
        "The statuses that only end follow-up. Any other but the event competes with it.",
        default=(), usual="alive, lost, 0 and the like", needs="time",
        needs_in=f"{_OUTCOMES} inspect")
    horizon: float | None = _follow_up(
        TIME, _OUTCOMES, "Count events up to this time.", needs="time")

    categorical: Names = _columns(
        NAMES, _TABLES, "Columns whose numbers or ranges are categories.", default=())
    use: Names = _columns(NAMES, _TABLES, "Columns to keep that FARM would leave out.", default=())
    ordered: Mapping[Hashable, Sequence[Any]] = _columns(
        ORDERS, _TABLES, "A column's categories, from the lowest.", default={})
    weight: Hashable | None = _columns(
        COLUMN, f"{_TABLES} validate", "The column that says how many each row stands for.")
    sampling_weight: Hashable | None = _columns(
        COLUMN, _TABLES, "The column of weights that shape estimates, and add no evidence.")
    n_terms: int = _columns(
        Form("N", "int", _check_terms), _TABLES, "Terms for each quantity.", default=3,
        parameter="n_terms")
    cuts: Mapping[Hashable, Sequence[float]] = _columns(
        CUTS, _TABLES, "Where a quantity's terms hand over.", default={}, parameter="cuts")
    scale: str = _columns(
        _choice("auto", "plain"), _TABLES, "For k-means: auto compresses a skewed column.",
        default="auto", parameter="scale")
    vocabulary: Any = _columns(
        _file_or("FILE", "Vocabulary", lambda value: hasattr(value, "variables")), _TABLES,
        "Terms to use, as `farm inspect -o` saves them.", parameter="vocabulary")

    min_support: float | None = _common(
        SHARE, f"{_SEARCHES} select", "The least share of rows in which a rule holds.",
        usual="chosen", parameter="min_support")
    min_confidence: float | None = _common(
        SHARE_OR_ZERO, f"{_SEARCHES} select", "The least share of IF's rows in which THEN holds.",
        usual="chosen", parameter="min_confidence")
    max_length: int | Literal["auto"] | None = _common(
        LENGTH, _SEARCHES, "Most items on both sides together, or none.", default="auto",
        usual="3, or 2 in a very wide table")
    crisp: bool = _common(
        FLAG, "mine select train risk_groups", "Give each value wholly to its strongest term.",
        default=False, parameter="crisp")
    top: int | None = _common(_count(1), "mine", "Keep, and show, this many of the best rules.")
    wide_terms: bool | None = _rules(
        FLAG, _SEARCHES, "Use 'at least', 'at most' and 'not'.",
        usual="unless a threshold is given")
    t_norm: str = _rules(
        _choice("product", "min", "lukasiewicz"), _SEARCHES, "How degrees combine under AND.",
        default="product")
    antecedent: Names = _rules(
        NAMES, "mine", "Columns or items ('age is High') allowed after IF.", default=())
    consequent: Names = _rules(NAMES, "mine", "Columns or items allowed after THEN.", default=())
    require_antecedent: Names = _rules(
        NAMES, "mine", "Columns or items that every IF must hold.", default=())
    require_consequent: Names = _rules(
        NAMES, "mine", "Columns or items that every THEN must hold.", default=())
    min_antecedent: int = _rules(_count(1), "mine", "Fewest items after IF.", default=1)
    max_antecedent: int | None = _rules(LENGTH, "mine", "Most items after IF.")
    min_consequent: int = _rules(_count(1), "mine", "Fewest items after THEN.", default=1)
    max_consequent: int | None = _rules(LENGTH, "mine", "Most items after THEN.", default=1)
    prune: bool = _rules(
        FLAG, _SEARCHES, "Drop rules that are no better than a simpler one.", default=True)
    alpha: float | None = _rules(SHARE, "mine", "Keep rules with at most this p_adjusted.")
    bootstrap: int = _rules(
        _count(0), "mine", "For stability, search again on this many resamples.", default=0)
    sort: str = _rules(_text("MEASURE"), "mine", "The measure to rank by.", default="score")

    sweep: Sequence[float] = _common(SHARES, "compare", "More supports to time.", default=())
    rounds: int = _common(_count(1), "compare", "Resamples, and noisy copies.", default=20)
    noise: float = _common(
        SHARE, "compare", "Noise to add, in standard deviations of each quantity.", default=0.05)

    n_features: int | None = _common(
        _count(1), "select evaluate compare report", "Features to select.", usual="chosen",
        parameter="n_features", several_in="evaluate")
    against: str | None = _common(
        _text("NAME"), "evaluate",
        "Test only the contrasts with this selector, classifier or model.", usual="all pairs")
    metric: str | None = _models(
        _text("NAME"), "evaluate", "The score by which models are tested and ranked.",
        usual="auc, concordance or r2")
    max_correlation: float | None = _models(
        SHARE, "select evaluate", "From this, the correlation selector drops a column.",
        usual="0.9", parameter="threshold")
    max_rules: int | None = _models(
        _count(1), f"{_FITS} report", "Most rules in a model.",
        usual="5 for each class; 10 with a time or a quantity", parameter="max_rules")
    max_conditions: int | None = _models(
        _count(1), f"{_FITS} select", "Most conditions in a model's rule.",
        usual="3; 2 for mamdani, a selector or a time", parameter="max_conditions")
    class_weight: Any = _models(
        CLASS_WEIGHTS, _FITS,
        "With balanced, each class counts equally.", parameter="class_weight")
    order: Names = _models(
        NAMES, _FITS, "The classes from lowest to highest, for mamdani.", default=(),
        parameter="order")
    folds: int | None = _models(
        _count(2), "compare evaluate risk_groups report", "For cross-validation.",
        usual="10; 5 to compare, and on a sample")
    repeats: int = _models(_count(1), "evaluate", "Each with other splits.", default=1)
    holdout: float | None = _models(SHARE, "evaluate", "Test on this share, not on folds.")
    group: Hashable | None = _models(
        COLUMN, f"{_SEARCHES} {_FITS}", "Rows that share this column's value count as one.",
        usual="an identifier that repeats")
    threshold: float | None = _models(
        SHARE, "evaluate", "Call a row positive from this probability.")
    sensitivity: float | None = _models(
        SHARE, "evaluate", "Let each fit choose the threshold that gives this.")

    n_clusters: int | str = _common(
        _count(1), "cluster", "The number of clusters.", default="auto",
        usual="2 to 8, by the Xie-Beni index")
    method: str = _common(
        _choice("c-means", "k-means"), "cluster", "How to cluster.", default="c-means")
    cut: float = _common(
        SHARE, "cluster", "The degree from which a row counts in a cluster's overlapping size.",
        default=0.25)

    validate: Any = _common(
        _file_or("COHORT", "DataFrame", lambda value: hasattr(value, "shape")), "report",
        "Another cohort, on which to measure the findings and the model.")
    rename: Mapping[Hashable, Hashable] = _common(
        RENAMING, "validate report", "The cohort's names for the saved columns.", default={},
        needs="validate", needs_in="report")
    recode: Mapping[Hashable, Mapping[Any, Any]] = _common(
        RECODING, "validate report", "The cohort's labels in one column.", default={},
        needs="validate", needs_in="report")
    title: str | None = _common(_text("TEXT"), "report", "The page's heading.")

    sheet: str | int | Sequence[str | int] | None = _reading(
        SHEETS, _FILES, "Workbook sheet, by name or from 1. Several are joined.",
        usual="the largest table")
    delimiter: str | None = _reading(_text("CHAR"), _FILES, "Between fields, such as ';' or tab.")
    header: bool | None = _reading(FLAG, _FILES, "Whether the first row names the columns.")
    skip_rows: int | None = _reading(_count(0), _FILES, "Rows above the table, such as a title.")
    decimal: str | None = _reading(_text("CHAR"), _FILES, "The decimal mark: '.' or ','.")
    encoding: str | None = _reading(_text("NAME"), _FILES, "Such as utf-8 or cp1252.")
    missing: Any = _reading(SPELLINGS, _FILES, "More spellings of a missing value, such as -999.")
    transpose: bool | None = _reading(FLAG, _FILES, "The file has a gene or variable in each row.")
    baskets: bool = _reading(
        FLAG, "mine", "The file holds baskets of items, as one a line.", default=False)
    by: Names = _reading(
        NAMES, "mine validate", "For one item a row: the columns that say whose basket it is in.",
        default=())
    item: Names = _reading(
        NAMES, "mine validate", "The columns that hold the baskets' items.", default=(),
        usual="found")

    limit: int = _running(_count(1), "mine", "Most itemsets or rules to hold.",
        default=DEFAULT_LIMIT)
    memory: str | int | None = _running(
        SIZE, "mine", "A table that needs more is streamed.", usual="1GB for a file")
    scheduler: str | None = _running(ADDRESS, "mine", "Count on this Dask cluster.")
    n_jobs: int = _running(THREADS, _TABLES, "Threads.", default=-1, usual="all", flag="--jobs")
    seed: int = _running(
        _count(0), f"{_OUTCOMES} cluster", "For whatever is random.", default=0,
        parameter="random_state")
    # fmt: on
    from_file: Collection[str] = field(default=(), compare=False)  # the options that one supplied

    @classmethod
    def of(cls, call: str, options: Mapping[str, Any]) -> "Study":
        """From the keywords of a call, which must all be its own."""
        check_keywords(call, options, options_of(call))
        return cls(**options)

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            if value is option.default:
                continue
            if value is None and not option.form.keeps_none:
                object.__setattr__(self, name, option.default)
                continue
            if option.form in (NAMES, SHARES):
                value = as_names(value)
            if option.several_in and _is_list(value):
                COUNTS.check(name, value)
                value = tuple(sorted(set(value))) if len(set(value)) > 1 else max(value)
            elif not _is_word_for(option, value):
                option.form.check(name, value)
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"Study({', '.join(f'{name}={value!r}' for name, value in self.given().items())})"

    def given(self, *groups: str) -> dict[str, Any]:
        """The options that differ from their defaults: all, or those under some headings."""
        return {
            name: value
            for name, option in OPTIONS.items()
            if option.group in (groups or GROUPS)
            and not option.is_default(value := getattr(self, name))
        }

    def typed(self, *groups: str) -> dict[str, Any]:
        """Those that must not go unused. A study file serves every command, so its own may."""
        return {name: v for name, v in self.given(*groups).items() if name not in self.from_file}

    def only(self, names: Iterable[str]) -> "Study":
        """With the default of every other option."""
        return Study(**{name: getattr(self, name) for name in names})

    def about(self, schema: Any) -> "Study":
        """With the outcome and the weight named as this table's schema names them."""
        return replace(
            self,
            target=schema.target,
            time=schema.time,
            start=None,
            weight=schema.weight,
            sampling_weight=self.sampling_weight and schema.weight,
        )

    def with_needs_met(self, call: str) -> "Study":
        """An option that this call cannot use is refused or, from a study file, passed over."""
        given = self.given()
        for name, value in given.items():
            option, fault = OPTIONS[name], ""
            applies = call in (option.needs_in or option.calls).split()
            needed = [other for other in option.needs.split() if other in options_of(call)]
            if applies and needed and given.keys().isdisjoint(needed):
                fault = f"needs {' or '.join(map(both_ways, needed))}"
            elif option.several_in not in ("", call) and _is_list(value):
                fault = f"is one number here; only {option.several_in} takes several"
            if fault and name in self.from_file:
                return replace(self, **{name: option.default}).with_needs_met(call)
            if fault:
                raise FarmError(f"{both_ways(name)} {fault}.")
        return self

    @property
    def feature_counts(self) -> tuple[int, ...]:
        """`n_features`, which may be none or several, in rising order."""
        return as_names(self.n_features)

    @property
    def parameters(self) -> dict[str, Any]:
        """What it sets in the estimators that are asked for by name."""
        given = {OPTIONS[name].parameter: value for name, value in self.given().items()}
        given.pop("", None)
        if self.feature_counts:
            given["n_features"] = self.feature_counts[-1]
        return {**given, "random_state": self.seed % 2**32}

    def refuse_unused(
        self, estimators: Mapping[str, Any], *, splits: bool = False, also: Collection[str] = ()
    ) -> None:
        """An option that none of these estimators takes must not be dropped in silence.

        With `splits`, the seed has a use whatever they are. So have the parameters in `also`.
        """
        parameters = self.parameters
        taken = {
            name
            for estimator in estimators.values()
            if hasattr(estimator, "get_params")
            for name, value in estimator.get_params(deep=False).items()
            if name in parameters and (value is parameters[name] or name == "random_state")
        } | ({"random_state"} if splits else set())
        named = " or ".join(name for name, made in estimators.items() if made is not None)
        for name in self.typed():
            if OPTIONS[name].parameter not in ("", *taken, *also):
                raise FarmError(f"{both_ways(name)} does not apply to {named}.")

    @property
    def finds_the_best(self) -> bool:
        """With no threshold given, the answer is a short list and not everything that qualifies."""
        return self.min_support is None and self.min_confidence is None

    @property
    def findings_lead(self) -> bool:
        return self.finds_the_best and self.sort == "score"

    @property
    def wide(self) -> bool:
        """Whether conditions such as `at least Medium` take part."""
        return self.finds_the_best if self.wide_terms is None else bool(self.wide_terms)

    def longest(self) -> int | None:
        """The most items that a rule may have."""
        shortest, bounds = self.min_antecedent + self.min_consequent, []
        if self.max_antecedent and self.max_consequent:
            bounds.append(self.max_antecedent + self.max_consequent)
        if self.max_length is not None and self.max_length != "auto":
            bounds.append(self.max_length)
        elif self.max_length == "auto" and not bounds:
            required = max(len(self.require_antecedent), 1) + max(len(self.require_consequent), 1)
            bounds.append(max(USUAL_LENGTH, shortest, required, (self.max_antecedent or 0) + 1))
        if bounds and min(bounds) < shortest:
            raise FarmError(
                f"A rule needs at least {shortest} items, but max_length, max_antecedent and "
                f"max_consequent allow {min(bounds)}; length counts both sides."
            )
        if self.min_consequent > (self.max_consequent or self.min_consequent):
            raise FarmError("min_consequent is above max_consequent; raise max_consequent.")
        return min(bounds, default=None)


OPTIONS: dict[str, Option] = {k.name: k.metadata["option"] for k in fields(Study) if k.metadata}


def options_of(*calls: str) -> dict[str, Option]:
    return {
        name: replace(option, form=COUNTS) if option.several_in in calls else option
        for name, option in OPTIONS.items()
        if not set(calls).isdisjoint(option.calls.split())
    }


def flag_of(name: str) -> str:
    return OPTIONS[name].flag or f"--{name.replace('_', '-')}"


def both_ways(name: str) -> str:
    """An option as the library and the command spell it, for a message that serves both."""
    return f"{name} ({flag_of(name)})"


def _is_word_for(option: Option, value: object) -> bool:
    """A number's default may be a word, such as "auto"."""
    return isinstance(value, str) and value == option.default


def documented(call: str = "") -> Callable[[Documented], Documented]:
    """Put a call's options in its signature, and in place of `{options}` in its docstring.

    An estimator's are those of its fields that are options, and that its docstring leaves out.
    """

    def document(public: Any) -> Any:
        text = inspect.cleandoc(public.__doc__ or "")
        if is_dataclass(public):
            defaults = {key.name: key.default for key in fields(public) if key.name in OPTIONS}
        else:
            defaults = {name: option.default for name, option in options_of(call).items()}
            public.__signature__ = _with_keywords(inspect.signature(public), defaults)
        options = OPTIONS | options_of(call) if call else OPTIONS
        entries = (
            _entry(name, options[name], default)
            for name, default in defaults.items()
            if f"\n{name} :" not in text
        )
        public.__doc__ = text.replace("{options}", "\n".join(entries))
        return public

    return document


def _with_keywords(signature: inspect.Signature, defaults: Mapping[str, Any]) -> inspect.Signature:
    named: Collection[inspect.Parameter] = [
        parameter for parameter in signature.parameters.values() if parameter.name != "options"
    ]
    keywords = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
        if name not in signature.parameters
    )
    return signature.replace(parameters=[*named, *keywords])


def _entry(name: str, option: Option, default: Any) -> str:
    shown = "optional" if default in (None, (), {}) else f"default={default!r}"
    usual = f" By default: {option.usual}." if option.usual and default == option.default else ""
    text = textwrap.fill(option.help + usual, 96, initial_indent="    ", subsequent_indent="    ")
    return f"{name} : {option.form.python_type}, {shown}\n{text}"
