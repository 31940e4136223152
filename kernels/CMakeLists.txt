soak_module(kernels soak_base)
file(GLOB builtin CONFIGURE_DEPENDS *.cl *.spv ptx/*.ptx workloads/*.soak)
soak_embed(soak_kernels builtin_files ${builtin})
