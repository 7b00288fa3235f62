"""Every format that a result can be saved in."""

from collections.abc import Callable, Iterable

from jointcausal.export import picture, report, stored, text
from jointcausal.export.writing import check_destination, write_whole
from jointcausal.result import Result
from jointcausal.table.reading import FilePath

WRITERS: dict[str, Callable[[Result], str | bytes]] = {
    ".csv": text.edge_table,
    ".tsv": lambda result: text.edge_table(result, "\t"),
    ".json": stored.dumps,
    ".html": report.page,
    ".svg": lambda result: picture.draw(result).render("svg"),
    ".png": lambda result: picture.draw(result).render("png"),
    ".pdf": lambda result: picture.draw(result).render("pdf"),
    ".dot": picture.dot_file,
    ".gv": picture.dot_file,
    ".graphml": text.graphml,
    ".txt": text.tetrad,
    ".tetrad": text.tetrad,
    ".dagitty": text.dagitty,
}


def check(path: FilePath, names: Iterable[str] = ()) -> str:
    """Refuse, before any work, a file that could not be written for these columns. Returns its extension."""
    extension = check_destination(path, WRITERS)
    if WRITERS[extension] is text.tetrad:
        text.check_tetrad_names(names)
    return extension


def save(result: Result, path: FilePath) -> None:
    write_whole(path, WRITERS[check(path)](result))
