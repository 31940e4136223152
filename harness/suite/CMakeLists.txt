soak_module(suite soak_run soak_reports soak_logs)
