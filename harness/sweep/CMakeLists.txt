soak_module(sweep soak_run)
