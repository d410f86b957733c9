"""Extracts what a reader sees in an HTML report, apart from its styling."""

import base64
import html
import json
import re

import numpy as np

_BLOCK_END = r"</(?:p|tr|li|h\d|figcaption|caption|div|pre|title)>"


def extract_report_content(report):
    """The lines of text, and the sum of the values that each chart plots."""
    start = report.index('[{"data":', report.rindex("<script>"))
    figures, _ = json.JSONDecoder().raw_decode(report, start)
    body = " ".join(re.sub(r"(?s)<(script|style).*?</\1>", "", report).split())
    blocks = (re.sub(r"<[^>]*>", " ", block) for block in re.split(_BLOCK_END, body))
    lines = (" ".join(html.unescape(block).split()) for block in blocks)
    return {"lines": [line for line in lines if line], "charts": list(map(_sum_values, figures))}


def _sum_values(figure):
    total = 0.0
    for values in (trace.get(axis, []) for trace in figure["data"] for axis in "xyz"):
        if isinstance(values, dict):
            values = np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"]).tolist()
        total += np.nansum([value for value in values if isinstance(value, int | float)])
    return round(float(total), 3)
