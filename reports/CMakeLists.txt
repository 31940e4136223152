soak_module(reports soak_base)
