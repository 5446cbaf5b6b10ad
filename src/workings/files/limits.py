"""The most that a file may hold. Past these, it is refused before it can exhaust memory."""

MOST_BYTES = 2**31  # After decompression.
MOST_COLUMNS = 50_000
MOST_CELLS = 500_000_000
MOST_CELL_BYTES = 1_000_000


class UnreadableError(ValueError):
    """A fault in a file. The reader puts the file's name in front."""


def check_size(n_bytes: int) -> None:
    if n_bytes > MOST_BYTES:
        raise UnreadableError(f"it holds more than the limit of {MOST_BYTES // 2**30} GiB.")


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise UnreadableError(f"it has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if n_rows * n_columns > MOST_CELLS:
        raise UnreadableError(
            f"it has {n_rows:,} rows of {n_columns:,} columns, "
            f"and the limit is {MOST_CELLS:,} cells."
        )


def cell_too_long(where: str) -> UnreadableError:
    return UnreadableError(
        f"{where} has a cell longer than the limit of {MOST_CELL_BYTES:,} bytes."
    )
