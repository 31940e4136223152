"""Logs as other tools write them."""
import datetime


def nvidia_smi_log(path):
    """GPU 1 leaks 2 MiB every 10 s, while GPU 0 only gets hotter and busier."""
    lines = ["timestamp, index, temperature.gpu, utilization.gpu [%], memory.total [MiB], "
             "memory.free [MiB], memory.used [MiB]"]
    for second in range(0, 3000, 5):
        time = datetime.datetime(2024, 1, 5, 23, 30) + datetime.timedelta(seconds=second)
        for gpu, used in enumerate([500, 700 + second // 10 * 2]):
            lines.append(f"{time:%Y/%m/%d %H:%M:%S}.00{gpu}, {gpu}, {30 + second // 60}, "
                         f"{second // 30} %, 8192 MiB, {8192 - used} MiB, {used} MiB")
    path.write_text("\n".join(lines) + "\n")
    return path
