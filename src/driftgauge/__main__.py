"""The command's entry point, thin so that an interrupt during start-up leaves no traceback."""

import signal
import sys

EXIT_INTERRUPTED = 130


def main() -> None:
    # A scheduler's polite kill should tidy up, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from driftgauge.cli import run

        run()
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)


if __name__ == "__main__":
    main()
