# Nothing to find: the declarations are ours, and libcuda and NVRTC are opened at run time.
soak_backend(cuda)
