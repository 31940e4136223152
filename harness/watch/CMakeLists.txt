soak_module(watch soak_run soak_capture)
add_dependencies(soak_watch soak_tracer)
