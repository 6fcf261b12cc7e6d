"""What the command line and the library cost before they do any work."""

import sys

from benchmarks.timing import ATCONTRACT, Job, figure, heading, measure


def python(code):
    return Job([sys.executable, "-c", f"{code}; print('done')"])


def main():
    heading("Start-up")
    jobs = {
        "import click": python("import click"),
        "atcontract --help": Job([*ATCONTRACT, "--help"]),
        "atcontract --version": Job([*ATCONTRACT, "--version"]),
        "import atcontract": python("import atcontract"),
        "atcontract list, which loads every check": Job([*ATCONTRACT, "list"]),
    }
    click, help, version, *_ = measure(jobs, runs=11)
    figure("--help, times importing click", help.wall / click.wall, at_most=2)
    figure("--version, times importing click", version.wall / click.wall, at_most=2)


if __name__ == "__main__":
    main()
