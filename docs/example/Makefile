# Needs a C99 compiler and the OpenCL headers and ICD loader (Debian: ocl-icd-opencl-dev).
CFLAGS ?= -O2 -g
override LDFLAGS += $(addprefix -L,$(subst :, ,$(LD_LIBRARY_PATH)))

repro: repro.c
	$(CC) -std=c99 -Wall -Wextra -pthread $(CPPFLAGS) $(CFLAGS) -o $@ repro.c $(LDFLAGS) -lOpenCL

clean:
	rm -f repro

.PHONY: clean
