#include "binary/jump_tables.h"

#include "binary/internal.h"

#define MAX_TABLE_SIZE 4096

/* Its length is not known: it ends at the first entry that leads out of the function. */
static bool table_leads_to(const struct body *body, uint64_t table, bool relative, uint64_t address)
{
	union {
		int32_t offsets[MAX_TABLE_SIZE / sizeof(int32_t)];
		uint64_t addresses[MAX_TABLE_SIZE / sizeof(uint64_t)];
	} entries;
	size_t size = binary_read_some(body->binary, table, &entries, sizeof(entries));

	for (size_t i = 0; i < size / (relative ? sizeof(int32_t) : sizeof(uint64_t)); i++) {
		uint64_t target = relative ? table + entries.offsets[i] : entries.addresses[i];

		if (target == address)
			return true;
		if (!body_contains(body, target))
			break;
	}
	return false;
}

bool jump_tables_lead_to(const struct body *body, uint64_t address)
{
	ARRAY_FOREACH(insn, body->insns) {
		bool relative = insn->flags & INSN_PC_RELATIVE && !(insn->flags & INSN_ACCESSES);
		bool absolute = insn->flags & INSN_ABSOLUTE && insn->flags & INSN_INDEXED;

		if (relative && table_leads_to(body, insn->target, true, address))
			return true;
		if ((relative || absolute) && table_leads_to(body, insn->target, false, address))
			return true;
	}
	return false;
}
