"""Start the web app."""

import os
import subprocess
import sys
from pathlib import Path

from ..errors import RiskSwarmError

APP_PATH = Path(__file__).parents[2] / "app.py"


def launch_app(port: int | None) -> int:
    """Serve the app until it is stopped, and return the server's exit status."""
    # A new interpreter imports the engine as `core` alone, and -P omits the cwd from sys.path.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(APP_PATH)]
    if port is not None:
        if not 0 < port < 2**16:
            raise RiskSwarmError(f"The port must be between 1 and 65535, not {port}.")
        command += ["--server.port", str(port)]
    if os.name == "posix":
        # exec replaces this process, so signals reach the server directly.
        os.execv(sys.executable, command)
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 0
