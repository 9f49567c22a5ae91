"""python -m benchmarks [--quick] [NAME...] prints a Markdown table, and exits 1 if a target was missed."""

import argparse
import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Bench

names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
names = [name for name in names if name not in ("__main__", "harness", "old_world")]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)}")
parser.add_argument("--quick", action="store_true", help="small sizes, to try a benchmark out")
parser.add_argument("--hubs", type=Path, metavar="FOLDER", help="keep the generated hubs here for the next run")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory(prefix="aim-bench-", ignore_cleanup_errors=True) as folder:
    bench = Bench(Path(folder), arguments.quick, arguments.hubs or Path(folder))
    print("| Work | Measured | Target |\n|---|---|---|")
    for name in arguments.names or names:
        import_module(f"benchmarks.{name}").run(bench)
sys.exit(bool(bench.missed))
