soak_module(watch soak_run)
add_dependencies(soak_watch soak_tracer)
