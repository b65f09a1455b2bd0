#include "binary/callees.h"

#include "binary/internal.h"
#include "binary/known_names.h"
#include "binary/symbols.h"

/* The length of a landing mark and the longest jump of a stub; the last stub may be shorter. */
#define STUB_SIZE 11
#define SHORT_STUB_SIZE 6

static const struct callee unknown_callee = { .function = NO_ID, .intruded = NO_ID };

struct callees {
	const struct binary *binary;
	struct insn_decoder *decoder;
	ARRAY(struct callee) known; /* starts with the functions, by number */
	struct idmap by_target, by_got_slot;
};

static uint32_t remember(struct callees *callees, struct idmap *map, uint64_t address,
			 struct callee callee)
{
	ARRAY_PUSH(callees->known, callee);
	idmap_set(map, address, callees->known.count - 1);
	return callees->known.count - 1;
}

struct callees *callees_new(const struct binary *binary, struct insn_decoder *decoder)
{
	struct callees *callees = NEW(struct callees);
	got_slot_array slots = {};

	callees->binary = binary;
	callees->decoder = decoder;
	for (uint32_t i = 0; i < binary->functions.count; i++) {
		const struct binary_function *function = &binary->functions.items[i];
		uint32_t fde = function->fde == NO_ID
				       ? eh_frame_find(&binary->fdes, function->address)
				       : NO_ID;
		struct callee callee = {
			.function = i,
			.intruded = fde == NO_ID ? NO_ID : binary->fdes.items[fde].function,
			.direct = true,
			.returns_twice = name_returns_twice(binary_function_symbol(binary, i)),
		};

		remember(callees, &callees->by_target, function->address, callee);
	}

	symbols_read_got(binary, &slots);
	ARRAY_FOREACH(slot, slots) {
		struct callee callee = unknown_callee;

		if (slot->definition)
			callee.function = idmap_get(&callees->by_target, slot->definition);
		callee.import = slot->name;
		callee.never_returns = name_never_returns(slot->name);
		callee.returns_twice = name_returns_twice(slot->name);
		remember(callees, &callees->by_got_slot, slot->address, callee);
	}
	ARRAY_FREE(slots);
	return callees;
}

void callees_free(struct callees *callees)
{
	if (!callees)
		return;
	ARRAY_FREE(callees->known);
	idmap_clear(&callees->by_target);
	idmap_clear(&callees->by_got_slot);
	free(callees);
}

static struct callee resolve_indirect(const struct callees *callees, const struct insn *insn)
{
	uint32_t index = NO_ID;

	if (insn->flags & INSN_PC_RELATIVE)
		index = idmap_get(&callees->by_got_slot, insn->target);
	return index == NO_ID ? unknown_callee : callees->known.items[index];
}

static struct callee resolve_stub(struct callees *callees, uint64_t address)
{
	const struct binary *binary = callees->binary;
	size_t size = binary_is_code(binary, address, STUB_SIZE) ? STUB_SIZE : SHORT_STUB_SIZE;
	uint8_t bytes[STUB_SIZE];
	struct insn insn;

	if (!binary_read_code(binary, address, bytes, size))
		return unknown_callee;
	for (size_t at = 0;
	     insn_decode(callees->decoder, bytes + at, size - at, address + at, &insn);
	     at += insn.length) {
		if (insn.flow == FLOW_JUMP_INDIRECT)
			return resolve_indirect(callees, &insn);
		if (!(insn.flags & INSN_LANDING_MARK))
			break;
	}
	return unknown_callee;
}

struct callee callees_resolve(struct callees *callees, const struct insn *insn)
{
	struct callee callee = unknown_callee;
	uint32_t index;

	if (insn->flow == FLOW_CALL_INDIRECT || insn->flow == FLOW_JUMP_INDIRECT)
		return resolve_indirect(callees, insn);
	index = idmap_get(&callees->by_target, insn->target);
	if (index != NO_ID)
		return callees->known.items[index];

	if (binary_is_stub(callees->binary, insn->target))
		callee = resolve_stub(callees, insn->target);
	else
		callee.intruded = binary_function_at(callees->binary, insn->target);
	remember(callees, &callees->by_target, insn->target, callee);
	return callee;
}

void callees_set_never_returns(struct callees *callees, uint32_t function)
{
	callees->known.items[function].never_returns = true;
}
