/* got: the words of a file that the dynamic linker fills with the address of a named symbol. */
#pragma once

#include "binary/binary.h"

struct named_slot {
	uint64_t address;
	const char *name;    /* lives as long as the binary */
	uint64_t definition; /* the address of the function if this file defines it, or 0 */
	uint32_t symbol;     /* in .dynsym */
	uint32_t import;     /* filled in by imports.c; NO_ID if it is not one */
	bool is_foreign;     /* another file defines the symbol */
	bool is_function;    /* by its type, or by how it is bound */
	bool is_data; /* a pointer among the program's data, and not in the global offset table */
	/* A fixed-address program takes the address, so all pointers lead to its PLT stub. */
	bool leads_to_stub;
};

/* The jump of a PLT stub, which every call of the stub runs once. */
struct stub_jump {
	uint64_t address;
	uint32_t slot;
	uint8_t length;
	bool probeable;
};

struct got {
	ARRAY(struct named_slot) slots;
	ARRAY(struct stub_jump) stub_jumps;
	struct idmap by_address; /* the slots of the table itself */
	struct idmap by_stub;	 /* slots, by any address from which a stub runs to its jump */
};

void got_read(const struct binary *binary, struct got *ret);
void got_done(struct got *got);

/* The file's own, read when it is first asked for. */
const struct got *binary_got(struct binary *binary);

/* The import that @slot, which may be NO_ID, is bound to, or NO_ID. */
static inline uint32_t got_import(const struct got *got, uint32_t slot)
{
	return slot == NO_ID ? NO_ID : got->slots.items[slot].import;
}
