"""Escape user input for Markdown, Plotly, HTML, CSV and file names."""

import html
import re

# Screen readers announce backslash escapes, so inert punctuation is not escaped: that of
# units, and an underscore inside a word. ")" after a digit is escaped as it can start a list.
_PUNCTUATION = r"[!-$&'*+\-.:-@\[-^`{-~]|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\)"
_WORD_JOINER = "\u2060"
# Streamlit substitutes links, icons and arrows after unescaping, so these matches are also
# followed by a zero-width character.
_AUTO_FORMATTED = re.compile(r"[:@](?=\S)|www(?=\.)|[-<>=~](?=[-<>=])", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?%?|[-+]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MAX_FILE_NAME_LENGTH = 60  # At 4 bytes per character, a suffix still fits in 255 bytes.


def escape_markdown(text: object) -> str:
    """For anything that Streamlit reads as Markdown: labels, captions, alerts and metrics."""
    one_line = " ".join(str(text).split())
    return re.sub(_PUNCTUATION, r"\\\g<0>", _AUTO_FORMATTED.sub(rf"\g<0>{_WORD_JOINER}", one_line))


def escape_plotly(text: object) -> str:
    """For titles, ticks, legends and hover text, where Plotly reads tags and %{fields}."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def escape_html(text: object) -> str:
    return html.escape(str(text))


def escape_csv_formula(text: str) -> str:
    """Prevent formula injection in a CSV cell. Signed numbers are unchanged."""
    content = text.strip()
    if content.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(content):
        return f"'{text}"
    return text


def sanitize_file_name(text: str) -> str:
    """Return a file stem that is a single valid path component on every platform."""
    name = re.sub(r"[^\w.]+", "-", text)[:_MAX_FILE_NAME_LENGTH].strip("-.") or "unnamed"
    return f"_{name}" if _WINDOWS_DEVICE.fullmatch(name) else name
