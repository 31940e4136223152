soak_registry(kinds.inc kind_*.c)
soak_module(reports soak_base)
