"""A driver process on another host, reached through --driver-shell."""
import shlex
import uuid

import pytest

from drivers import READ, beside_sshd, mic_server, pocl


@pytest.fixture
def name():
    """Longer than the kernel keeps, and no other test's."""
    return f"mic_{uuid.uuid4().hex[:16]}"


def shell(folder, body):
    """A --driver-shell that runs `body`, with the script as $1."""
    path = folder / "connect"
    path.write_text(body)
    return f"sh {shlex.quote(str(path))}"


def watch(soak, name, through, env, *more, iterations=20000, **settings):
    return soak("--iters", iterations, "--driver-process", name, "--driver-shell", through, *more,
                env=env, **settings)


def findings(result):
    assert result.status == 1, result
    return {finding["kind"]: finding for finding in result.report["findings"]}


def test_mic_server_through_sshd_and_busybox(soak, tmp_path, name):
    prefix = beside_sshd(tmp_path)
    with mic_server(leak_from=20000, leak=2208, die_at=60000, name=name) as (server, env):
        result = watch(soak, name, f"ssh -F {tmp_path}/ssh_config mic0", env,
                       "--memory-limit", "200M", iterations=100000, prefix=prefix)
    found = findings(result)
    assert sorted(found) == ["driver_exit", "leak"]
    leak, death = found["leak"], found["driver_exit"]
    assert (leak["process"], leak["metric"]) == (name, "rss")
    assert leak["per_iteration"] == pytest.approx(2208, rel=0.05)
    assert leak["onset_iteration"] == pytest.approx(20000, abs=2000)
    assert leak["limit"]["name"] == "--memory-limit"
    assert leak["limit"]["iteration"] == pytest.approx(20000 + 200 * 2**20 / 2208, rel=0.05)
    assert (death["process"], death["pid"]) == (name, server.pid)
    assert (death["iteration"], death["call"]) == (60000, READ)
    assert (tmp_path / "sshd.log").read_text().count("Accepted publickey") == 1
    assert any(reading["metric"] == "available" and reading.get("host")
               for reading in result.report["readings"])


@pytest.mark.sanitize
def test_a_clean_server_is_clean_and_its_name_stays_text(soak, tmp_path):
    name = "a'$(>made) *;b"
    with mic_server(name=name) as (_, env):
        report = watch(soak, name, "sh -c", env, iterations=8000).report
    assert [reading["verdict"] for reading in report["readings"]
            if (reading["process"], reading["metric"]) == (name, "rss_anon")] == ["clean"]
    assert not (tmp_path / "made").exists()


def test_a_slow_line_keeps_the_rate_and_the_iteration_of_the_exit(soak, tmp_path, name):
    delay = tmp_path / "delay.py"
    delay.write_text("""
import os, queue, threading, time
chunks = queue.Queue()
def deliver():
    while True:
        due, data = chunks.get()
        time.sleep(max(0, due - time.monotonic()))
        os.write(1, data)
threading.Thread(target=deliver, daemon=True).start()
while data := os.read(0, 65536):
    chunks.put((time.monotonic() + 0.15, data))
""")
    line = shell(tmp_path, f'python3 {delay} | sh -c "$1" | python3 {delay}')
    with mic_server(leak=1024, die_at=80000, name=name) as (_, env):
        found = findings(watch(soak, name, line, env, iterations=200000))
    assert found["leak"]["per_iteration"] == pytest.approx(1024, rel=0.1)
    assert found["driver_exit"]["iteration"] == 80000


def test_a_connection_without_input_is_sampled_all_the_same(soak, tmp_path, name):
    with mic_server(leak=1024, name=name) as (_, env):
        result = watch(soak, name, shell(tmp_path, 'sh -c "$1" </dev/null'), env, iterations=50000)
    assert result.finding["per_iteration"] == pytest.approx(1024, rel=0.1)


def first_connection_drops(then):
    """After ten answers."""
    return f"""
if mkdir "$0.used" 2>/dev/null; then
    for _ in 1 2 3 4 5 6 7 8 9 10; do read -r line; echo "$line"; done | sh -c "$1"
else
    {then}
fi"""


def test_a_dropped_connection_is_a_gap(soak, tmp_path, name):
    line = shell(tmp_path, first_connection_drops('sh -c "$1"'))
    with mic_server(name=name) as (_, env):
        report = watch(soak, name, line, env, iterations=40000).assert_passed()
    assert any("lost and made again" in note for note in report["notes"])


def test_a_connection_that_stays_lost_is_a_doubt_and_no_death(soak, tmp_path, name):
    line = shell(tmp_path, first_connection_drops("echo No route to host >&2; exit 255"))
    with mic_server(name=name) as (_, env):
        result = watch(soak, name, line, env)
    assert (result.status, result.report["findings"]) == (4, [])
    assert any("connection" in doubt for doubt in result.report["doubts"])


def test_every_process_of_the_name_is_sampled(soak, name):
    twin = name[:15] + "-another"
    with mic_server(name=name) as (idle, _), mic_server(name=twin), \
            mic_server(leak=512, name=name) as (leaking, env):
        result = watch(soak, name, "sh -c", env)
    assert result.finding["pid"] == leaking.pid
    assert {reading["pid"] for reading in result.report["readings"]
            if reading["process"] == name} == {idle.pid, leaking.pid}


def test_a_process_given_by_pid_whose_client_hangs(soak, name):
    with mic_server(die_at=500, client_hangs=True, name=name) as (server, env):
        death = watch(soak, server.pid, "sh -c", env).finding
    assert (death["kind"], death["process"]) == ("driver_exit", name[:15])
    assert (death["iteration"], death["worker_outcome"]) == (500, "hang")


@pytest.mark.sanitize
@pytest.mark.parametrize("line, message", [
    ("sh -c", "no process absent-server is running on"),
    ("echo Permission denied >&2; false", "Permission denied"),
])
def test_what_cannot_be_watched_is_an_error(soak, line, message):
    result = watch(soak, "absent-server", line, pocl())
    assert result.status == 3
    assert message in result.stdout + result.stderr
