"""Writes journals (docs/journal.md) of runs that never took place, for tests of the reports."""
import json
import random

MIB = 1 << 20
DEVICE = {"name": "Intel(R) Many Integrated Core Acceleration Card", "type": "accelerator",
          "vendor": "Intel(R) Corporation", "driver_version": "1.2.0.82248", "memory": 6 << 30}


class Journal:
    def __init__(self, completed, requested=None, arguments=("--iters", "1e6"), rate=9500):
        self.completed, self.rate = completed, rate
        self.entries = [{"type": "journal", "format": 1}]
        self.counts = {"series": 0, "finding": 0}
        self.random = random.Random(1)
        self.fact("backend", "opencl")
        self.fact("device", DEVICE)
        self.fact("workload", {"name": "readback", "about": "One launch and one read.",
                               "text": "soak 1\nloop:\n  launch count global=1 args=counter\n"})
        self.fact("options", {"depth": 1, "hang_timeout": 60})
        self.fact("environment", {
            "host": "node7", "kernel": "Linux 3.10.0", "memory": 64 << 30,
            "arguments": ["soak", *arguments], "variables": {"OCL_ICD_VENDORS": "/etc/OpenCL"},
            "libraries": [{"path": "/opt/intel/libintelocl.so", "build_id": "4f1c9a07be22"}]})
        self.fact("iterations", {"requested": requested or completed, "completed": completed,
                                 "per_second": rate, "seconds": completed / rate})

    def fact(self, key, value):
        self.entries.append({"type": "fact", "key": key, "value": value})
        return self

    def item(self, key, value):
        self.entries.append({"type": "item", "key": key, "value": value})
        return self

    def _numbered(self, kind, **members):
        self.entries.append({"type": kind, "id": self.counts[kind], **members})
        self.counts[kind] += 1
        return self.counts[kind] - 1

    def finding(self, kind, process="worker", **members):
        self._numbered("finding", value={"kind": kind, "process": process, **members})
        return self

    def series(self, metric, value_at, samples=300, limits=None, **about):
        about = {"process": "worker", "metric": metric, "unit": "bytes", "role": "judged", **about}
        series = self._numbered("series", about=about)
        for name, value in (limits or {}).items():
            self.entries.append({"type": "limit", "series": series, "name": name, "value": value})
        for sample in range(samples):
            at = 1 + (self.completed - 1) * sample // (samples - 1)
            self.entries.append({"type": "sample", "i": at, "t": at / self.rate,
                                 "v": [series, value_at(at)]})
        return self

    def noisy(self, level, spread):
        return lambda _: level + self.random.random() * spread

    def healthy_worker(self, **about):
        self.series("heap", lambda _: 38 * MIB + 64 * self.random.randrange(10), **about)
        self.series("rss_anon", lambda _: 52 * MIB, **about)
        self.series("fds", lambda _: 9, unit="count", **about)
        self.series("rate", self.noisy(self.rate * 0.95, self.rate / 10), unit="per_second",
                    role="timing", **about)
        for metric, level in ("latency", 1e-4), ("latency_min", 8e-5), ("latency_max", 2e-4):
            self.series(metric, self.noisy(level, level / 5), unit="seconds", role="timing",
                        **about)
        return self

    def write(self, folder, reason="done", detail=""):
        if reason:
            self.fact("end", {"reason": reason, "detail": detail})
        folder.mkdir(parents=True)
        lines = "".join(json.dumps(entry) + "\n" for entry in self.entries)
        (folder / "journal.jsonl").write_text(lines)
        return folder


def leaking_server(completed):
    """A mic_server that leaks 2 KiB an iteration from 80,000 on, and is full at 544,000."""
    journal = Journal(completed, requested=1_000_000).healthy_worker()
    return journal.series("rss_anon", lambda at: 100 * MIB + 2048 * max(0, at - 80_000),
                          process="mic_server", limits={"cgroup": 100 * MIB + 2048 * 464_000})


def dying_server():
    calls = [{"iteration": 543_994 + i // 2,
              "call": "clEnqueueReadBuffer" if i % 2 else "clEnqueueNDRangeKernel"}
             for i in range(14)]
    return leaking_server(543_999).finding(
        "driver_exit", "mic_server", iteration=544_000, call="clEnqueueReadBuffer", phase="loop",
        operation="read counter expect=iteration", line=4, worker_outcome="hang", last_calls=calls)
