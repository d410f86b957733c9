import subprocess
import sys
from pathlib import Path

import pytest
import streamlit as st
from starlette.datastructures import Headers
from streamlit import config
from streamlit.runtime.secrets import Secrets

from pages.parts.server import identity, middleware

ROOT = Path(__file__).parents[2]
LOOPBACK_OPTIONS = {
    "server.address": "127.0.0.1",
    "server.allowedHosts": ["localhost", "127.0.0.1"],
}


@pytest.mark.parametrize(
    ("changed", "headers", "shared"),
    [
        ({}, {}, False),
        ({"server.address": "0.0.0.0"}, {}, True),
        ({"server.address": None}, {}, True),
        ({"server.allowedHosts": ["riskswarm.test"]}, {}, True),
        ({"server.allowedHosts": []}, {}, True),
        ({}, {"X-Forwarded-For": "192.0.2.1"}, True),
    ],
)
def test_non_loopback_or_proxied_server_is_shared(monkeypatch, changed, headers, shared):
    monkeypatch.setattr(st, "get_option", (LOOPBACK_OPTIONS | changed).get)
    assert identity.is_shared_server(headers) is shared


def test_invalid_secrets_file_denies_access(monkeypatch, tmp_path):
    secrets_path, get_real_option = tmp_path / "secrets.toml", config.get_option

    def get_option(name):
        return [str(secrets_path)] if name == "secrets.files" else get_real_option(name)

    for module in (st, config):
        monkeypatch.setattr(module, "get_option", get_option)
    monkeypatch.setattr(st, "secrets", Secrets())
    assert identity.is_authorized()
    secrets_path.write_text('[auth]\nclient_id = "no closing quote\n')
    assert not identity.is_authorized()


@pytest.mark.parametrize(
    ("headers", "is_refused_locally", "is_refused_when_shared"),
    [
        ({"host": "127.0.0.1:8501", "origin": "http://127.0.0.1:8501"}, False, False),
        ({"host": "127.0.0.1:8501", "origin": "http://127.0.0.1:8502"}, True, True),
        ({"host": "127.0.0.1:8501", "origin": "null"}, True, True),
        ({"host": "riskswarm.test", "origin": "https://riskswarm.test:8443"}, True, False),
        ({"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"}, True, False),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, False, False),
    ],
)
def test_cross_origin_requests_are_refused(headers, is_refused_locally, is_refused_when_shared):
    assert middleware._is_cross_origin(Headers(headers), is_local=True) is is_refused_locally
    assert middleware._is_cross_origin(Headers(headers), is_local=False) is is_refused_when_shared


def test_app_import_does_not_load_scientific_libraries():
    script = (
        "import sys, app, core.persistence.filesystem, core.jobs.journal;"
        "print(*{'pandas', 'scipy', 'sklearn', 'numba', 'torch'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True
    )
    assert result.stdout.strip() == b""
