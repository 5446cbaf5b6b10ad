"""From a path or stream to bytes, their format, and their text."""

import codecs
import gzip
import io
import re
import sys
import zlib
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet

from workings.files import limits
from workings.files.limits import UnreadableError
from workings.files.options import Options

_CHUNK, _KEPT_WHILE_MEASURING = 1 << 24, 1 << 27
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
CODE_PAGES = ("cp1252", "cp1251", "cp932", "gb18030")

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_SUFFIXES = {".arff": "arff", ".jsonl": "jsonl", ".ndjson": "jsonl", ".libsvm": "libsvm"}
_OPENINGS = {
    "arff": re.compile(rb"(?:\s*+%[^\n]*+\n)*+\s*@relation\s", re.IGNORECASE),
    "jsonl": re.compile(rb"\s*+(?:\[\s*)?\{\s*[\"}]"),
}
_LIBSVM_LINE = re.compile(rb"[-+.\de]+(?:\s+(?:qid|\d+):[-+.\deE]+)*+")
_NUMBER_AND_TIME = re.compile(rb"\S+(?:\s+[0-2]?\d:[0-5]\d)*")
_LONE_RETURN = re.compile(rb"\r[^\n]")
_BINARY = "it holds binary data, and is not a table in a known format."
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")


def name_of(source: Any) -> str:
    if hasattr(source, "read"):
        return str(getattr(source, "name", "the stream"))
    return "standard input" if source == "-" else str(source)


def suffix_of(name: str) -> str:
    """In lower case, and under any .gz."""
    return Path(name.lower().removesuffix(".gz")).suffix


def read_bytes(source: Any) -> bytes:
    if hasattr(source, "read") or source == "-":
        data = _read_within_limit(sys.stdin.buffer if source == "-" else source)
    else:
        path = Path(source).expanduser()
        limits.check_size(path.stat().st_size)
        with path.open("rb") as file:
            data = file.read() if path.is_file() else _read_within_limit(file)
    return _unzipped(data) if data.startswith(b"\x1f\x8b") else data


def _read_within_limit(file: IO[Any]) -> bytes:
    whole = io.BytesIO()
    while chunk := file.read(_CHUNK):
        whole.write(chunk.encode() if isinstance(chunk, str) else chunk)
        limits.check_size(whole.tell())
    return whole.getvalue()


def _unzipped(data: bytes) -> bytes:
    """A large file is measured before it is kept, since a small one can unpack to any size."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            start = file.read(_KEPT_WHILE_MEASURING)
            if len(start) < _KEPT_WHILE_MEASURING:
                return start
            del start
            while file.read(_CHUNK):
                limits.check_size(file.tell())
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError(f"its gzip data is damaged or cut short ({error}).") from None


def binary_format(data: bytes) -> str | None:
    return _SIGNATURES.get(data[:4])


def text_format(text: bytes, name: str) -> str:
    for kind, opening in _OPENINGS.items():
        if opening.match(text):
            return kind
    lines = [
        line for raw in islice(io.BytesIO(text), 20) if (line := raw.partition(b"#")[0].strip())
    ]
    has_pairs = any(
        _LIBSVM_LINE.fullmatch(line) and not _NUMBER_AND_TIME.fullmatch(line) for line in lines
    )
    if has_pairs and _LIBSVM_LINE.fullmatch(lines[0]):
        return "libsvm"
    return _SUFFIXES.get(suffix_of(name), "csv")


def _decoded(data: bytes, options: Options) -> tuple[bytes, str]:
    remembered = options.habits.encoding
    encoding = (
        options.encoding
        or chardet.detect(
            data,
            max_bytes=len(data),
            include_encodings=[*_UNICODE, *([remembered] if remembered else CODE_PAGES)],
            compat_names=False,
        )["encoding"]
    )
    if encoding is None:
        raise UnreadableError(_BINARY)
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), codecs.lookup(encoding).name
    except LookupError:
        raise UnreadableError(f"{encoding!r} is not a known text encoding.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        example = options.spell("encoding", "cp1252")
        raise UnreadableError(
            f"line {line} is not valid {encoding}. Name its encoding, as in {example}."
        ) from None


def as_utf8(data: bytes, options: Options) -> tuple[bytes, str | None]:
    """The text in UTF-8 with LF or CRLF line ends, and the encoding that it had if another."""
    encoding = "ascii"
    if options.encoding or not data.isascii() or b"\0" in data[:4096]:
        data, encoding = _decoded(data, options)
    if b"\0" in data or len(_CONTROL.findall(data, 0, 4096)) > 40:
        raise UnreadableError(_BINARY)
    if _LONE_RETURN.search(data, 0, 1 << 20):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    is_utf8 = encoding in ("ascii", "utf-8", "utf-8-sig")
    return data.removesuffix(b"\x1a"), None if is_utf8 else encoding
