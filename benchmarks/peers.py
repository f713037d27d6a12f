"""Running Evidently and NannyML, each in an environment of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

PEERS = {
    "evidently": ["evidently==0.7.23", "pandas<3.1", "pyarrow"],
    "nannyml": ["nannyml==0.13.1", "statsmodels", "setuptools<81"],
}
HOME = Path(os.environ.get("PEER_ENVIRONMENTS", Path(__file__).parents[1] / ".venv-peers"))
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
}
ENVIRONMENT |= {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}


def command(peer, *arguments):
    """The command line of one peer job. The first call installs the peer."""
    python, ready = HOME / peer / "bin" / "python", HOME / peer / "installed"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", HOME / peer], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[peer]], check=True)
        ready.touch()
    return [
        python,
        "-W",
        "ignore",
        Path(__file__).with_name("peer_job.py"),
        peer,
        *map(str, arguments),
    ]


def run(peer, *arguments):
    """For each pair of files: the seconds that the peer took, and the columns that it flagged."""
    done = subprocess.run(
        command(peer, *arguments), env=ENVIRONMENT, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def flags(peer, cases):
    """Whether the peer flags each case: its planted column if it has one, or else any."""
    with TemporaryDirectory() as folder:
        paths = []
        for case in cases:
            for table in case.tables:
                paths.append(Path(folder, f"{len(paths)}.parquet"))
                table.drop("day", "entity", strict=False).write_parquet(paths[-1])
        results = run(peer, *paths)
    return [
        case.subject in result["flagged"] if case.subject else bool(result["flagged"])
        for case, result in zip(cases, results, strict=True)
    ]
