/* The types and constants of declarations.h, in place of cuda.h. */
#pragma once

#include "backends/cuda/declarations.h"

#include <stddef.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
struct CUDA_RESOURCE_VIEW_DESC_st;

#define X(name, type) typedef type name;
CUDA_TYPES(X)
#undef X
#define X(name, parameters) typedef void (*name) parameters;
CUDA_CALLBACKS(X)
#undef X
#define F(type, name, dimension) type name dimension;
#define X(name, fields) typedef struct { fields } name;
CUDA_STRUCTS(X, F)
#undef X
#undef F
#define X(name, value) name = (value),
enum { CUDA_CONSTANTS(X) };
#undef X
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
