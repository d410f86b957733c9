"""Detect a file's format from its signature, since the file name may be wrong or absent."""

import re

from ...errors import RiskSwarmError
from ..options import ReadOptions
from ..parsing.sheet import Sheet
from .arff import is_arff, read_arff
from .delimited import decode_text, detect_encoding, read_delimited
from .statistical import read_statistical_file
from .typed import read_parquet
from .workbook import read_workbook

STATISTICAL_SIGNATURES = {
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb"(?s).{0,200}ASCII SPSS PORT FILE",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
UNSUPPORTED_SIGNATURES = {
    b"%PDF": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x1f\x8b": "a compressed archive",
}


def read_sheet(data: bytes, options: ReadOptions) -> Sheet:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, options.sheet)
    if data.startswith(b"PAR1\x15"):
        return read_parquet(data)
    for format_name, signature in STATISTICAL_SIGNATURES.items():
        if re.match(signature, data):
            return read_statistical_file(data, format_name, options.encoding)
    for signature, description in UNSUPPORTED_SIGNATURES.items():
        if data.startswith(signature):
            raise RiskSwarmError(
                f"The file is {description}, not a table. Choose a CSV or Excel file."
            )
    encoding = options.encoding or detect_encoding(data)
    text = decode_text(data, encoding)
    return read_arff(text, encoding) if is_arff(text) else read_delimited(text, encoding, options)
