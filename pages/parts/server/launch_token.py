"""The launch token, and the signed cookie that a browser receives in exchange for it.

The token changes at each launch, so an address in an old log is useless. The cookie's signing key
is stored in the data directory, so open tabs and bookmarks survive a restart.
"""

import hashlib
import html
import secrets
import tempfile
import threading
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from itsdangerous import TimestampSigner
from starlette.responses import Response

from core.errors import RiskSwarmError
from core.persistence import (
    get_data_directory,
    make_private_directory,
    write_private_file,
)

KEY_FILE_NAME = "cookie.key"
_KEY_BYTE_COUNT = 32
_COOKIE_MAX_AGE_SECONDS = 30 * 24 * 3600
TOKEN = secrets.token_hex(24)


def is_valid_token(candidate: str) -> bool:
    return secrets.compare_digest(candidate.encode(), TOKEN.encode())


def has_valid_cookie(cookies: Mapping[str, str]) -> bool:
    value = cookies.get(_get_cookie_name())
    return value is not None and _load_signer().validate(value, _COOKIE_MAX_AGE_SECONDS)


def set_cookie(response: Response, secure: bool) -> None:
    # SameSite=Strict would withhold the cookie after the redirect from the launcher's file.
    value = _load_signer().sign("owner").decode()
    response.set_cookie(
        _get_cookie_name(), value, _COOKIE_MAX_AGE_SECONDS, secure=secure, httponly=True
    )


def _get_cookie_name() -> str:
    """Browsers share cookies between ports, so each data directory has its own cookie name."""
    digest = hashlib.sha256(bytes(get_data_directory().absolute())).hexdigest()
    return f"riskswarm_access_{digest[:12]}"


@cache
def _load_signer() -> TimestampSigner:
    path = get_data_directory() / KEY_FILE_NAME
    with suppress(OSError):
        if len(key := path.read_bytes()) == _KEY_BYTE_COUNT:
            return TimestampSigner(key)
    key = secrets.token_bytes(_KEY_BYTE_COUNT)
    with suppress(RiskSwarmError):  # On a full or read-only disk, the key lasts for this launch.
        make_private_directory(path.parent)
        write_private_file(path, key)
    return TimestampSigner(key)


@contextmanager
def open_in_browser(url: str) -> Iterator[None]:
    """Open `url` through an owner-only file, because any account can list command lines."""
    with tempfile.TemporaryDirectory(prefix="riskswarm-", ignore_cleanup_errors=True) as directory:
        path, escaped_url = Path(directory, "open.html"), html.escape(url)
        path.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={escaped_url}">'
            f'<title>RiskSwarm</title><a href="{escaped_url}">Open RiskSwarm</a>',
            encoding="utf-8",
        )
        # `webbrowser.open` blocks until some browsers exit.
        threading.Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()
        yield
