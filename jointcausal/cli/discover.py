"""`jointcausal discover`."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jointcausal.cli.terminal import progress
from jointcausal.errors import InputError

_MOST_CHECKED = 1000  # columns; with more, the check takes longer than the search, and has to be asked for


def _option(panel: str, text: str, metavar: str | None = None, *flags: str) -> Any:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def discover(
    file: Annotated[
        Path, Argument(help="A table with one column a variable: text, Excel, Parquet, Feather, Stata, SPSS or SAS.")
    ],
    method: Annotated[
        str | None, _option("Method", "joint (the default), pc-psl, cn-psl, pc-stable, triangle, cn, fci or fges.")
    ] = None,
    out: Annotated[
        list[Path] | None,
        _option(
            "Output",
            "Write .csv, .tsv, .json, .html, .svg, .png, .pdf, .dot, .graphml, .txt (Tetrad) or .dagitty. Repeatable.",
            "FILE",
            "--out",
            "-o",
        ),
    ] = None,
    types: Annotated[
        list[str] | None,
        _option(
            "Input",
            "discrete, ordinal, count, continuous, raw or ignore: for one column, or with no NAME for all. Repeatable.",
            "NAME=TYPE",
            "--types",
            "--type",
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        _option(
            "Input",
            "Values that stand for gaps: -9,77 in all columns, or glucose=0 in one. Repeatable.",
            "[NAME=]VALUES",
        ),
    ] = None,
    knowledge: Annotated[
        Path | None, _option("Input", "Tiers, forbidden and required edges, in Tetrad's format.", "FILE")
    ] = None,
    rules: Annotated[Path | None, _option("Input", "Rules in place of the method's own.", "FILE")] = None,
    extra_rules: Annotated[Path | None, _option("Input", "Rules added to them.", "FILE")] = None,
    facts: Annotated[
        list[str] | None,
        _option("Input", "Facts for a predicate of the rules. Repeatable.", "PREDICATE=FILE"),
    ] = None,
    interventions: Annotated[
        str | None,
        _option("Input", "The column that says which column was set in each row, by name or number.", "NAME"),
    ] = None,
    weights: Annotated[
        str | None, _option("Rows", "The column of frequencies or, if they are fractions, survey weights.", "NAME")
    ] = None,
    groups: Annotated[
        list[str] | None, _option("Rows", "The column of the patient or site; an ID that repeats. Repeatable.", "NAME")
    ] = None,
    no_groups: Annotated[bool, _option("Rows", "Take no ID for the groups.", None, "--no-groups")] = False,
    time: Annotated[str | None, _option("Rows", "The column of dates or steps; by default found out.", "NAME")] = None,
    in_order: Annotated[bool, _option("Rows", "The rows are steps in time, as listed.", None, "--in-order")] = False,
    no_time: Annotated[bool, _option("Rows", "The rows are not steps in time.", None, "--no-time")] = False,
    lags: Annotated[int | None, _option("Rows", "How many steps back a cause may lie; as the data say.", "N")] = None,
    censored: Annotated[
        list[str] | None,
        _option("Rows", "A length of time, and the column that says if its end was seen. Repeatable.", "TIME=EVENT"),
    ] = None,
    sheet: Annotated[str | None, _option("File", "The sheet of a workbook, by name or number.", "NAME")] = None,
    header: Annotated[
        int | None, _option("File", "The line of the names, from 1, with the data right below it.", "LINE")
    ] = None,
    no_header: Annotated[bool, _option("File", "The file has no line of names.", None, "--no-header")] = False,
    skip_lines: Annotated[
        list[str] | None, _option("File", "Lines to leave out, such as 2,3 or 2-5. Repeatable.", "LINES")
    ] = None,
    encoding: Annotated[
        str | None, _option("File", "Such as cp1250. UTF-8, UTF-16 and Windows-1252 need none.", "NAME")
    ] = None,
    separator: Annotated[
        str | None,
        _option("File", "The character between cells, or tab or space.", "CHARACTER", "--separator", "--sep"),
    ] = None,
    decimal: Annotated[str | None, _option("File", "The decimal mark: a point or a comma.", "MARK")] = None,
    no_labels: Annotated[
        bool, _option("File", "Keep the codes of a Stata, SPSS or SAS file, without their labels.", None, "--no-labels")
    ] = False,
    alpha: Annotated[float | None, _option("Method", "Significance level of the tests; 0.01.")] = None,
    max_depth: Annotated[int | None, _option("Method", "The largest conditioning set.")] = None,
    test: Annotated[str | None, _option("Method", "The test of independence; by default it suits the types.")] = None,
    solver: Annotated[str | None, _option("Method", "admm (the default) or osqp.")] = None,
    around: Annotated[
        list[str] | None, _option("Method", "For joint: learn only this column's neighbourhood. Repeatable.", "NAME")
    ] = None,
    linear: Annotated[
        bool, _option("Method", "For joint: straight lines and Gaussian noise only.", None, "--linear")
    ] = False,
    no_hidden: Annotated[
        bool, _option("Method", "For joint: do not look for hidden causes.", None, "--no-hidden")
    ] = False,
    effort: Annotated[float | None, _option("Method", "For joint: how long to search; 1.")] = None,
    search: Annotated[str | None, _option("Method", "For cn-psl: cn (the default) or triangle.")] = None,
    penalty: Annotated[float | None, _option("Method", "For fges: more gives fewer edges.")] = None,
    seed: Annotated[int | None, _option("Method", "Seed of the random numbers; 0.")] = None,
    jobs: Annotated[int | None, _option("Method", "Threads; one a core.", "N", "--jobs", "--n-jobs")] = None,
    time_limit: Annotated[
        float | None, _option("Method", "Return the best graph found in this time.", "SECONDS")
    ] = None,
    check: Annotated[bool, _option("Output", "List what fails the graph's check.", None, "--check")] = False,
    no_check: Annotated[bool, _option("Output", "Do not check the graph.", None, "--no-check")] = False,
    bootstrap: Annotated[
        int | None, _option("Output", "Add each edge's frequency in this many resamples.", "N")
    ] = None,
    effect: Annotated[
        tuple[str, str] | None,
        _option("Output", "Estimate this effect, and say what to adjust for.", "TREATMENT OUTCOME"),
    ] = None,
    at: Annotated[
        tuple[str, str] | None, _option("Output", "The two values of the treatment to compare.", "FROM TO")
    ] = None,
) -> None:
    """Learn a causal graph from a table and print its edges."""
    import jointcausal as jc
    from jointcausal.cli import printing
    from jointcausal.result.export import files
    from jointcausal.table import read_table
    from jointcausal.table.columns import known_name, name_of
    from jointcausal.table.interventions import split_interventions

    if no_header and header is not None:
        raise InputError("Give --header or --no-header, not both.")
    if (time is not None) + in_order + no_time > 1 or (groups and no_groups):
        raise InputError("Give one of --time, --in-order and --no-time, and one of --groups and --no-groups.")
    if around and (check or effect):
        raise InputError("--check and --effect need the whole graph, so leave out --around.")
    if at and not effect:
        raise InputError("--at needs --effect.")
    fact_files = _assignments(facts or [], "--facts", "Hint=hints.csv")
    _refuse_overwriting(out or [], [file, knowledge, rules, extra_rules, *map(Path, fact_files.values())])
    for path in out or []:
        files.check(path)
    with progress() as stage:
        stage("reading the table")
        frame = read_table(
            file,
            sheet=sheet,
            header=False if no_header else "auto" if header is None else header,
            skip_lines=_lines(skip_lines or []),
            encoding=encoding,
            separator=separator,
            decimal=decimal,
            labels=not no_labels,
        )
        masks = None
        if interventions is not None:
            frame, masks = split_interventions(frame, interventions)
        names = [name_of(label) for label in frame.columns]
        for path in out or []:
            files.check(path, names)
        for name in effect or ():
            known_name(name, names, "--effect")
        given: dict[str, Any] = {
            "method": method,
            "types": _types(types or [], names),
            "missing": _missing(missing or [], names),
            "weights": weights,
            "groups": False if no_groups else groups or None,
            "time": in_order if in_order or no_time else time,
            "lags": lags,
            "censored": _assignments(censored or [], "--censored", "time=event") or None,
            "knowledge": knowledge,
            "rules": rules,
            "extra_rules": extra_rules,
            "facts": fact_files or None,
            "interventions": masks,
            "alpha": alpha,
            "max_depth": max_depth,
            "test": test,
            "solver": solver,
            "around": around or None,
            "linear": linear,
            "hidden": not no_hidden,
            "effort": effort,
            "search": search,
            "penalty": penalty,
            "seed": seed,
            "n_jobs": jobs,
            "time_limit": time_limit,
        }
        options = {name: value for name, value in given.items() if value is not None}
        if bootstrap is None:
            result = jc.discover(frame, progress=stage, **options)
        else:
            resampled = jc.bootstrap(frame, resamples=bootstrap, progress=stage, **options)
            result = resampled.result.with_frequencies(resampled.edges)
        result.source = file.name
        stage("checking the graph")
        no_check |= bool(around) or (len(names) > _MOST_CHECKED and not check)
        verdicts = [] if no_check else [str(found) if check else found.verdict for found in [result.check()]]
        verdicts += ["\n".join(result.objections)] * bool(result.objections)
        fault = None
        if effect:
            verdicts.append(str(result.adjustment(*effect)))
            try:
                verdicts.append(str(result.effect(*effect, at)))
            except InputError as error:  # the graph is still worth its files and its printout
                fault = error
        # Files come before the printout, which a closed pipe may cut short; pictures, which can fail, last.
        for path in sorted(out or [], key=lambda path: path.suffix.lower() in (".svg", ".png", ".pdf")):
            stage(f"writing {path}")
            result.save(path)
    print(printing.summary(result), *map(printing.harmless_lines, verdicts), sep="\n\n")
    if fault:
        raise fault


def _assignments(items: list[str], option: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items:
        name, _, value = item.partition("=")
        if not name or not value or name in found:
            raise InputError(f"{option} takes each name once, in the form {example}, not {item!r}.")
        found[name] = value
    return found


def _types(items: list[str], names: list[str]) -> dict[str, str] | None:
    """A word for all columns holds wherever none is given by name."""
    pairs = [item.rpartition("=") for item in items]
    overall = {name: word for given, _, word in pairs if not given for name in names}
    return overall | {name: word for name, _, word in pairs if name} or None


def _missing(items: list[str], names: list[str]) -> list[str] | dict[str, list[str]] | None:
    """Values for all columns hold also in those that are given some of their own."""
    overall: list[str] = []
    by_name: dict[str, list[str]] = {}
    for item in items:
        # Names and values may both hold "=", as "<=0.1" does, so a known name decides where the item is split.
        name = max((name for name in names if item.startswith(f"{name}=")), key=len, default=None)
        if name is None and re.match(r"[^<>=]+=", item):
            name = item.partition("=")[0]
        values = [value.strip() for value in item[len(name) + 1 if name else 0 :].split(",")]
        if not all(values):
            raise InputError(f"--missing takes values such as -9,77 or glucose=0, not {item!r}.")
        (by_name.setdefault(name, []) if name else overall).extend(values)
    if not by_name:
        return overall or None
    return {name: overall + by_name.get(name, []) for name in [*(names if overall else ()), *by_name]}


def _lines(items: list[str]) -> list[int]:
    lines: list[int] = []
    for part in (part for item in items for part in item.split(",")):
        found = re.fullmatch(r"(\d{1,7})(?:-(\d{1,7}))?", part.strip())
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not span or 0 in span:
            raise InputError(f"--skip-lines takes line numbers from 1, such as 2,3 or 2-5, not {part!r}.")
        lines += span
    return lines


def _refuse_overwriting(outputs: list[Path], inputs: list[Path | None]) -> None:
    existing = [path.expanduser() for path in inputs if path and path.expanduser().exists()]
    for path in outputs:
        if path.expanduser().exists() and any(map(path.expanduser().samefile, existing)):
            raise InputError(f"--out {path} would overwrite one of the input files.")
