"""What is measured. Each section gives the text that stands under its name in docs/performance.md."""

import re
import shlex
import statistics
import tempfile
import time
from collections import namedtuple

from .page import COMPARISON, compare, show, table
from .programs import BENCHES, JAVA, ROOT, Failure, binary, build_java, cargo, figures, output

Section = namedtuple("Section", "measure builds")
SECTIONS = {}

OURS, PEERS, GRAPHILE, ANNOTATED = (
    cargo("build", "--release", "-p", name) for name in ("ours", "peers", "graphile", "annotated")
)
STORE = cargo(
    "build", "--release", "-p", "scheduled-sql", "--features", "postgres,mysql", "--example", "measure", folder=ROOT
)
ADMIN_BENCH = ["bench", "-q", "-p", "scheduled-admin", "--bench", "many_jobs"]
DATABASES = ROOT / ".ci" / "databases"
DEFAULT_HISTORY = 20

SCHEDULERS = {
    "JDK, 1 thread": [*JAVA, "Workload", "jdk-1"],
    "JDK, 2 threads": [*JAVA, "Workload", "jdk-2"],
    "tokio": [binary("peers"), "tokio"],
    "tokio, 1 thread": [binary("peers"), "tokio-1"],
    "Quartz": [*JAVA, "Workload", "quartz"],
    "tokio-cron-scheduler": [binary("peers"), "tokio-cron-scheduler"],
}
TOKIO = ["tokio", "tokio, 1 thread"]
FASTEST = ["JDK, 1 thread", "JDK, 2 threads", *TOKIO]


def section(*builds):
    return lambda measure: SECTIONS.setdefault(measure.__name__, Section(measure, builds))


def ours(work, variant=0, times=2):
    if result := figures([binary("ours"), variant, *work.split()], times):
        return result
    raise Failure(f"scheduled did not deliver every run of `{work}`; is the machine busy?")


def peers(work, names, times=2):
    return {name: figures([*SCHEDULERS[name], *work.split()], times) for name in names}


@section(OURS, PEERS)
def cron():
    rows = []
    for zone, label, suffix, names in [
        ("UTC", "UTC", "", ["saffron", "cron", "croner"]),
        ("America/New_York", "New York", "-new-york", ["cron", "croner"]),
    ]:
        own, others = (
            ours("search", zone, 3),
            {name: figures([binary("peers"), name + suffix, "search"]) for name in names},
        )
        # The other libraries have their own rules for the hours around a clock change.
        for name, result in others.items():
            if (suffix == "" or name == "croner") and any(
                own[key] != result[key] for key in result if key.endswith("_sum")
            ):
                raise Failure(f"{name} finds other instants in {zone}")
        rows.append(compare(f"Next cron instant, {label}", "common_ns", own, others, 3))
        for kind, words in [("monthly", "monthly or rarer"), ("special", "`L`, `W` and `#`"), ("far", "in 2090")]:
            rows.append(compare(f"Next cron instant, {label}, {words}", f"{kind}_ns", own, others))
        if suffix == "":
            parsing = compare("Parse a cron expression", "parse_ns", own, others, 1)
    return table(COMPARISON, [*rows, parsing])


@section(OURS, PEERS, build_java)
def lateness():
    rows, history = [], []
    for label, work, names, shown in [
        ("1,000 jobs due together", "together 1000 50 20", FASTEST, ["p50", "p99"]),
        ("100,000 jobs due together", "together 100000 200 5", FASTEST, ["p50", "p99", "cpu"]),
        ("1,000 jobs spread over a second", "spread 1000 1000 1", ["JDK, 1 thread", "tokio"], ["p50"]),
    ]:
        own, kept, others = ours(work), ours(work, DEFAULT_HISTORY), peers(work, names)
        for figure in shown:
            name, figure = f"{label}, " + ("CPU a run" if figure == "cpu" else f"{figure} lateness"), f"{figure}_ns"
            rows.append(compare(name, figure, own, others, 2))
            history.append([name, show(kept[figure], figure), f"{kept[figure] / own[figure] - 1:+.0%}"])
    return f"{table(COMPARISON, rows)}\n\n{table(['With the default history', 'scheduled', 'Change'], history)}"


@section(OURS, PEERS, build_java)
def kinds():
    rows = []
    for label, work, names in [
        ("10,000 sync jobs", "sync 10000 300 4", ["JDK, 1 thread", "tokio"]),
        ("10,000 jobs that yield", "yield 10000 100 9", TOKIO),
        ("10,000 jobs that wait 1 ms", "wait 10000 100 9", TOKIO),
        ("100,000 one-shots", "once 100000 400 3", ["JDK, 1 thread", *TOKIO]),
        ("1,000 jobs with their own cron and zone", "cron 1000 1000 3", [*TOKIO, "Quartz", "tokio-cron-scheduler"]),
    ]:
        own, others = ours(work), peers(work, names)
        rows += [
            compare(f"{label}, p99 lateness", "p99_ns", own, others),
            compare(f"{label}, CPU a run", "cpu_ns", own, others),
        ]
    return table(COMPARISON, rows)


@section(OURS, PEERS, build_java)
def waiting():
    names = ["JDK, 1 thread", *TOKIO]
    own, others = ours("add 100000", times=3), peers("add 100000", names, 3)
    others |= peers("add 100000", ["Quartz", "tokio-cron-scheduler"], 1)
    again = "add-again 100000"
    rows = [
        compare("Add a recurring job, in a new process", "add_ns", own, others, 2),
        compare("Add a one-shot, in a warm process", "add_ns", ours(again, times=3), peers(again, names, 3), 2),
        compare("Memory for a waiting job", "bytes", own, others),
        compare("Memory for a waiting job, against tokio", "bytes", own, {"tokio": others["tokio"]}, 2),
    ]
    scale = []
    for jobs, period in [(10, 10), (100_000, 200), (1_000_000, 1000)]:
        idle = ours(f"idle {jobs}", times=1)
        row = [f"{jobs:,}", show(idle["wakeups"], "wakeups"), show(idle["idle_cpu_ns"], "idle_cpu_ns")]
        if jobs > 10:
            row += [
                show(idle["bytes"], "bytes"),
                show(ours(f"together {jobs} {period} 3", times=1)["cpu_ns"], "cpu_ns"),
            ]
        scale.append(row + [""] * (5 - len(row)))
    header = ["Jobs", "Idle wake-ups a second", "Idle CPU a second", "Memory a job", "CPU a run, all due together"]
    return f"{table(COMPARISON, rows)}\n\n{table(header, scale)}"


@section(OURS)
def control():
    few, many = (ours(f"control {jobs}", DEFAULT_HISTORY) for jobs in (10, 100_000))
    return table(
        ["Call", "10 jobs", "100,000 jobs"],
        [[call[:-3], show(few[call], call), show(many[call], call)] for call in few],
    )


@section(OURS, ANNOTATED, cargo("build", "-p", "annotated"))
def developing():
    def compile_time(*flags):
        (BENCHES / "annotated/src/main.rs").touch()
        began = time.monotonic()
        output(["cargo", "build", "-p", "annotated", *flags])
        return (time.monotonic() - began) * 1e9

    output(["cargo", "build", "-p", "annotated", "--features", "plain"])
    rows = [
        ("`start()` with 1,000 annotated functions", figures([binary("annotated")], 5)["start_ns"]),
        ("A debug build of their crate", compile_time()),
        ("The same without the attributes", compile_time("--features", "plain")),
        ("A simulated year of a daily job", ours("year 1")["year_ns"]),
        ("A simulated year of a job that runs each minute", ours("year 1440", times=1)["year_ns"]),
    ]
    return table(["Work", "Time"], [[work, show(nanos, "_ns")] for work, nanos in rows])


def with_databases(command, variable="SCHEDULED_POSTGRES_URL"):
    """Runs the command on new servers, with a server's URL as its last argument."""
    return [DATABASES, "bash", "-c", f'"$@" "${variable}"', "-", *command]


def verbatim(text):
    return f"```text\n{text.strip()}\n```"


def rates(report, count):
    found = re.findall(r'(?:: |"per_second": )([\d.]+)(?: runs a second|})', report)
    if len(found) != count:
        raise Failure(f"expected {count} rates in:\n{report}")
    return [float(rate) for rate in found]


def drain_by_turns(turns=5):
    """The median rates of the default pool, the wide one and graphile_worker, after a turn that warms the server up."""
    measure = binary("examples/measure")
    programs = [[measure, "draining"], [measure, "draining-wide"], [binary("graphile")]]
    # A checkpoint that one program has brought on would otherwise slow the next.
    reset = ["psql", "-q", "-c", "DROP SCHEMA IF EXISTS graphile_worker CASCADE", "-c", "CHECKPOINT"]
    turn = " && ".join(f'{shlex.join(map(str, step))} "$1"' for program in programs for step in (reset, program))
    report = output(with_databases(["bash", "-c", " && ".join([turn] * (turns + 1)), "-"]))
    found = rates(report, len(programs) * (turns + 1))[len(programs) :]
    return [statistics.median(found[first :: len(programs)]) for first in range(len(programs))]


@section(STORE, GRAPHILE, build_java)
def postgres():
    recurring = rates(output(with_databases([binary("examples/measure"), "recurring"])), 2)
    # The JDBC driver refuses a password that was hashed in fewer rounds.
    quartz = {"Quartz": figures(["env", "SCRAM_ROUNDS=4096", *with_databases([*JAVA, "StoredQuartz"])], 1)}
    one_node, four_nodes, default_pool, large_pool, peer = ({"per_second": r} for r in recurring + drain_by_turns())
    graphile = {"graphile_worker": peer}
    rows = [
        compare("Recurring runs on PostgreSQL", "per_second", one_node, quartz, 25),
        compare("Recurring runs on PostgreSQL, four nodes", "per_second", four_nodes, quartz),
        compare("Draining one-shots on PostgreSQL", "per_second", large_pool, graphile, 1),
        compare("Draining one-shots on PostgreSQL, default pool", "per_second", default_pool, graphile),
    ]
    return table(COMPARISON, rows)


@section(STORE)
def cluster():
    parts = ["orders", "latency", "idle", "takeover", "million"]
    return verbatim(output(with_databases([binary("examples/measure"), *parts])))


@section(STORE)
def everyday():
    measure = [binary("examples/measure"), "retry-all", "backlog"]
    postgres = output(with_databases([*measure, "ended", "distant"]))
    mariadb = output(with_databases(measure, "SCHEDULED_MYSQL_URL"))
    with tempfile.TemporaryDirectory() as folder:
        sqlite = output([*measure, f"sqlite://{folder}/jobs.db"])
    return verbatim(f"PostgreSQL\n{postgres}\nMariaDB\n{mariadb}\nSQLite\n{sqlite}")


@section(STORE)
def databases():
    measure = [binary("examples/measure"), "recurring"]
    with tempfile.TemporaryDirectory() as folder:
        sqlite = output([*measure, f"sqlite://{folder}/jobs.db"])
    return verbatim(f"SQLite\n{sqlite}\nMariaDB\n{output(with_databases(measure, 'SCHEDULED_MYSQL_URL'))}")


@section(cargo(*ADMIN_BENCH, "--no-run", folder=ROOT))
def admin():
    return verbatim(output([DATABASES, "cargo", *ADMIN_BENCH], ROOT))
