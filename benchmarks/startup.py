"""What the command line and the library cost before they do any work."""

from benchmarks.timing import ATCONTRACT, Job, figure, heading, measure, python


def main():
    heading("Start-up")
    jobs = {
        "import click": python("import click"),
        "atcontract --help": Job([*ATCONTRACT, "--help"]),
        "atcontract check --help": Job([*ATCONTRACT, "check", "--help"]),
        "atcontract --version": Job([*ATCONTRACT, "--version"]),
        "import atcontract": python("import atcontract"),
        "atcontract list, which loads every check": Job([*ATCONTRACT, "list"]),
    }
    click, *ours, _, _ = measure(jobs, runs=11)
    for name, cost in zip(("--help", "check --help", "--version"), ours, strict=True):
        figure(f"{name}, times importing click", cost.wall / click.wall, at_most=2)


if __name__ == "__main__":
    main()
