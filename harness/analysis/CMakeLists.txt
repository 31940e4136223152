soak_module(analysis soak_journal)
