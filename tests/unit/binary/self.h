/* self: the test program as its own fixture. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "binary/binary.h"

/* A function in assembly, with an unwind table entry. */
#define ASM_FUNCTION(name, body)                                                                   \
	".type " name ",@function\n" name ": .cfi_startproc\n" body "\n.cfi_endproc\n.size " name  \
	",.-" name "\n"
#define FIXTURE(name, body) __asm__(".pushsection .text\n" ASM_FUNCTION(#name, body) ".popsection")

#define PUSH(reg) "push %" #reg "; .cfi_adjust_cfa_offset 8;"
#define POP(reg) "pop %" #reg "; .cfi_adjust_cfa_offset -8;"
#define GROW(bytes) "sub $" #bytes ",%rsp; .cfi_adjust_cfa_offset " #bytes ";"
#define SHRINK(bytes) "add $" #bytes ",%rsp; .cfi_adjust_cfa_offset -" #bytes ";"

typedef ARRAY(uint8_t) byte_array;

struct binary *open_path(const char *path);
struct binary *open_self(void);
uint64_t self_bias(void);
byte_array read_self(void);

/* Returns a memfd. */
int file_holding(const void *bytes, size_t size);

/* Fails the test if there is no such function. */
uint32_t function_named(struct binary *binary, const char *name);
