soak_module(reduce soak_run soak_reports)
