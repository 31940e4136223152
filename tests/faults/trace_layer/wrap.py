"""Writes a tracing wrapper for each call of CL/cl.h. Usage: wrap.py HEADER OUTPUT"""
import re
import sys
from pathlib import Path

HANDLES = ("cl_context", "cl_command_queue", "cl_mem", "cl_program", "cl_kernel", "cl_event",
           "cl_sampler")
PROTOTYPE = re.compile(r"extern CL_API_ENTRY\s+(?:CL_\w+\s+)?([\w *]+?)\s*CL_API_CALL\s+"
                       r"(cl\w+)\((.*?)\)\s*CL_\w+;", re.S)
# Arrays that are worth comparing, and the C expression for their length.
LENGTHS = {"event_wait_list": "num_events_in_wait_list", "event_list": "num_events",
           "input_programs": "num_input_programs", "mem_objects": "num_mem_objects",
           "global_work_size": "work_dim", "local_work_size": "work_dim"}


def name_of(parameter: str) -> str:
    function = re.search(r"CL_CALLBACK\s*\*\s*(\w+)", parameter)
    return function[1] if function else re.findall(r"\w+", parameter)[-1]


def split(parameters: str) -> list[str]:
    parts = re.findall(r"(?:[^,(]|\([^)]*\))+", " ".join(parameters.split()))
    return [part.strip() for part in parts if part.strip() != "void"]


def note(parameter: str, names: list[str]) -> str:
    """The statement that puts one argument into the trace."""
    name, kind = name_of(parameter), parameter.replace("const ", "").split()[0].rstrip("*")
    size = name.split("_")[0] + "_size"
    if name in LENGTHS:
        return f"note_{'sizes' if kind == 'size_t' else 'handles'}({name}, {LENGTHS[name]});"
    if name == "region" or name.endswith("origin"):
        return f"note_sizes({name}, 3);"
    if name in ("pattern", "arg_value", "spec_value") and size in names:
        return f"note_value({name}, {size});"
    if name in ("options", "kernel_name"):
        return f"note_text({name});"
    if "*" in parameter or kind in ("cl_device_id", "cl_platform_id"):
        return f"note_text({name} ? \"given\" : NULL);"
    if kind in HANDLES:
        return f"note_handles(&{name}, 1);"
    return f"note_sizes(&(size_t){{(size_t){name}}}, 1);"


def wrapper(result: str, call: str, parameters: list[str]) -> str:
    names = [name_of(parameter) for parameter in parameters]
    forward = f"next.{call}({', '.join(names)});"
    lines = [f'begin("{call}");', *(note(each, names) for each in parameters), "end();",
             forward if result == "void" else f"{result} result = {forward}"]
    if result in HANDLES:
        lines.append("name_handle(result);")
    for out in ("event", "kernels"):
        if any(re.search(rf"\*\s*{out}$", parameter) for parameter in parameters):
            lines.append(f"name_handle({out} && {'!' * (result == 'cl_int')}result ? *{out} : 0);")
    if result != "void":
        lines.append("return result;")
    body = "".join(f"    {line}\n" for line in lines)
    return f"static {result} traced_{call}({', '.join(parameters) or 'void'})\n{{\n{body}}}\n"


def main(header: str, output: str) -> None:
    text = re.sub(r"/\*.*?\*/", "", Path(header).read_text(), flags=re.S)
    calls = [(result, call, split(rest)) for result, call, rest in PROTOTYPE.findall(text)
             if not call.startswith("clGetExtension") and call != "clSetCommandQueueProperty"]
    installs = "".join(f"    own.{call} = traced_{call};\n" for _, call, _ in calls)
    Path(output).write_text("".join(wrapper(*call) for call in calls) +
                            f"static void install(void)\n{{\n{installs}}}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
