"""softassay beside other libraries, on the same work and cores. Prints the table of docs/performance.md.

The first run installs the peers, and softassay from this checkout, in an environment of their own.
"""

import argparse
import subprocess
import sys
import venv
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# pyrenn is under the GPL, and must stay out of the project's own environment.
PEERS = {
    "onnx": "1.24.0",
    "onnxruntime": "1.32.0",
    "padasip": "1.2.2",
    "pygad": "3.9.2",
    "pyrenn": "0.1",
    "sysidentpy": "0.9.1",
    "torch": "2.13.0",
    "torch-levenberg-marquardt": "1.2.3",
}
RACES = {
    "train": "training",
    "iteration": "training",
    "genetic": "trainers",
    "rls": "trainers",
    "forecast": "running",
    "row": "running",
    "sensor": "running",
    "million": "running",
    "commands": "commands",
}


def parsed() -> argparse.Namespace:
    def shape(text: str) -> tuple[int, ...]:
        rows, inputs = map(int, text.split("x"))
        return rows, inputs

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="RACE", help=f"{', '.join(RACES)}. Default: all.")
    parser.add_argument("--shape", type=shape, action="append", metavar="ROWSxINPUTS", help="to train on")
    parser.add_argument("--hidden", type=int, default=10, help="units of each network")
    parser.add_argument("--scale", type=float, default=1, help="times the rows or steps of the other races")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--env", type=Path, default=ROOT / ".peers", help="the folder of the environment")
    options = parser.parse_args()
    if unknown := set(options.races) - set(RACES):
        parser.error(f"no such race: {', '.join(unknown)}")
    if any(rows < 20 or inputs < 5 for rows, inputs in options.shape or ()):
        parser.error("a shape needs at least 20 rows and 5 inputs")
    return options


def installed(folder: Path) -> Path:
    """The Python of an environment with all the contenders."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    wanted = [*(f"{name}=={release}" for name, release in PEERS.items()), "--editable", str(ROOT)]
    receipt, text = folder / "installed.txt", " ".join(wanted) + (ROOT / "pyproject.toml").read_text("utf-8")
    if not python.exists():
        venv.create(folder, with_pip=True)
        (folder / ".gitignore").write_text("*\n")
    if not receipt.exists() or receipt.read_text("utf-8") != text:
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True, stdout=sys.stderr)
        receipt.write_text(text, "utf-8")
    return python


def main() -> int:
    options = parsed()
    if Path(sys.prefix).resolve() != options.env.resolve():
        return subprocess.run([installed(options.env), __file__, *sys.argv[1:]]).returncode
    from races.timing import HEADER

    sys.stdout.reconfigure(encoding="utf-8")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", *PEERS)))
    print(f"\n{HEADER}")
    fair = True
    for name in options.races or RACES:
        for result in getattr(import_module(f"races.{RACES[name]}"), name)(options):
            print(result, flush=True)
            fair &= result.as_good
    return 0 if fair else 1


if __name__ == "__main__":
    sys.exit(main())
