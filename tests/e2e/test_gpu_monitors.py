"""The NVML monitor and attribution on a real NVIDIA GPU."""
import shutil

import pytest

pytestmark = [pytest.mark.gpu,
              pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")]

CUDA, OPENCL = ("--backend", "cuda"), ("--backend", "opencl", "--device", "NVIDIA")


def by_metric(items):
    return {item.get("metric"): item for item in items}


@pytest.mark.parametrize("backend", [CUDA, OPENCL], ids=["cuda", "opencl"])
def test_a_clean_run_has_the_devices_readings(soak, backend):
    report = soak(*backend, "--iters", 100000).assert_passed()
    readings = by_metric(report["readings"])
    assert readings["device_memory"]["verdict"] == "clean"
    own = readings["device_memory"]["points"]["y"][0]
    assert min(readings["memory_used"]["points"]["y"]) >= own
    assert 5 < readings["temperature"]["points"]["y"][-1] < 110
    assert {"power", "clock", "throttled"} <= set(readings)
    assert report["device_memory_unreturned"]["0"] < 32 * 2**20


def test_an_unfreed_allocation_leaks_on_the_device_and_the_host(soak, tmp_path):
    workload = tmp_path / "unfreed.soak"
    workload.write_text("soak 1\nloop:\n  buffer small size=256\n")
    leaks = by_metric(soak(*CUDA, "--workload", workload, "--iters", 100000).report["findings"])
    assert leaks["device_memory"]["per_iteration"] == pytest.approx(512, rel=0.1)
    site = leaks["heap"]["sites"][0]
    assert site["call"] == "cuMemAlloc"
    assert "libcuda" in site["stack"][0]["library"]


def test_a_growing_neighbour_is_no_finding(soak, tmp_path):
    workload = tmp_path / "unfreed.soak"
    workload.write_text("soak 1\nloop:\n  buffer small size=256\n")
    neighbour = soak.start(*CUDA, "--workload", workload, "--duration", "6s")
    report = soak(*CUDA, "--duration", "4s").report
    neighbour.finish()
    assert report["findings"] == []
    assert len(set(by_metric(report["readings"])["memory_used"]["points"]["y"])) > 1
