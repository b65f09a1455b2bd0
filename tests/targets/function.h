/* Keeps a function of a test program as it is written: not inlined, cloned or merged. */
#pragma once

#ifdef __clang__
#define FUNCTION static __attribute__((noinline))
#else
#define FUNCTION static __attribute__((noipa))
#endif
