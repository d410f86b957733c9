"""Run every speed benchmark, about 20 minutes on two idle cores: python -m benchmarks DATA"""

import subprocess
import sys

if len(sys.argv) != 2:
    sys.exit(__doc__)
for name in ("peers", "networks", "waits", "app", "features", "classifiers", "pairs"):
    print(f"\n## {name}", flush=True)
    data = sys.argv[1:] if name in ("peers", "waits") else []
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *data], check=True)
