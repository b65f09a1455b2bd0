/* symbols: .symtab and .dynsym. Names have no version suffix, and live as long as the binary. */
#pragma once

#include "binary/binary.h"

/* Of the names of one address, the first in this order is shown. */
enum symbol_rank {
	RANK_GO,
	RANK_GLOBAL,
	RANK_WEAK,
	RANK_LOCAL
};

struct symbol {
	const char *name;
	uint64_t address;
	uint32_t size;
	uint32_t order;	 /* in the tables */
	uint32_t source; /* numbers the source file of a local symbol; 0 for the others */
	uint8_t rank;	 /* enum symbol_rank */
};

typedef ARRAY(struct symbol) symbol_array;

/* Adds the file's functions to @ret, and sorts it by address, with the best name first. */
void symbols_read_functions(const struct binary *binary, symbol_array *ret);

/* Whether the name of any function, defined or imported, passes @test. */
bool symbols_any(const struct binary *binary, bool (*test)(const char *name));

/* A slot of the global offset table that the dynamic linker fills by name. */
struct got_slot {
	uint64_t address;
	const char *name;
	uint64_t definition; /* the address of the function if this file defines it, or 0 */
};

typedef ARRAY(struct got_slot) got_slot_array;

void symbols_read_got(const struct binary *binary, got_slot_array *ret);
