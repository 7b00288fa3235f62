"""Every format that a result can be saved in."""

from collections.abc import Callable, Iterable

from jointcausal.result.export import names as limits
from jointcausal.result.export import picture, report, stored, text
from jointcausal.result.export.writing import check_destination, write_whole
from jointcausal.result.record import Record
from jointcausal.table.reading import FilePath

WRITERS: dict[str, Callable[[Record], str | bytes]] = {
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
_LIMITS = {
    ".svg": limits.SVG,
    ".dot": limits.DOT,
    ".gv": limits.DOT,
    ".graphml": limits.GRAPHML,
    ".txt": limits.TETRAD,
    ".tetrad": limits.TETRAD,
    ".dagitty": limits.DAGITTY,
}


def check(path: FilePath, names: Iterable[str] = ()) -> str:
    """Refuse, before any work, a file that could not be written for these columns. Returns its extension."""
    extension = check_destination(path, WRITERS)
    if extension in _LIMITS:
        _LIMITS[extension].check(names)
    return extension


def save(result: Record, path: FilePath) -> None:
    write_whole(path, WRITERS[check(path, [column.name for column in result.columns])](result))
