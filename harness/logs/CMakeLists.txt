soak_module(logs soak_journal)
