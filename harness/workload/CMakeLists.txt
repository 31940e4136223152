soak_registry(op_families.inc ops_*.c)
soak_module(workload soak_base soak_kernels)
