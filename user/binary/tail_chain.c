#include "binary/tail_chain.h"

#include "binary/survey.h"

#include <string.h>

#define MAX_VISITS 64

/* The functions found to make one kind of jump, and the first chain to one. */
struct jumpers {
	struct tail_chain first;
	int count;
};

struct search {
	const struct surveys *surveys;
	uint32_t goal;
	struct jumpers to_goal, to_unknown;
	struct tail_chain reached[MAX_VISITS]; /* breadth first */
	size_t reached_count;
	bool cut_short;
};

static uint32_t end_of(const struct tail_chain *chain)
{
	return chain->functions[chain->count - 1];
}

static void add_jumper(struct jumpers *jumpers, const struct tail_chain *chain)
{
	if (!jumpers->count++)
		jumpers->first = *chain;
}

static void reach(struct search *search, struct tail_chain chain, uint32_t function)
{
	for (size_t i = 0; i < search->reached_count; i++) {
		if (end_of(&search->reached[i]) == function)
			return;
	}
	if (chain.count == MAX_TAIL_CHAIN || search->reached_count == MAX_VISITS) {
		search->cut_short = true;
		return;
	}
	chain.functions[chain.count++] = function;
	search->reached[search->reached_count++] = chain;
}

static void follow_jumps(struct search *search, const struct tail_chain *chain)
{
	const struct survey *survey = &search->surveys->functions[end_of(chain)];
	bool to_goal = false, to_unknown = survey->jumps_unseen || survey->reason;

	for (uint32_t i = 0; i < survey->sites.count; i++) {
		const struct site *site = &search->surveys->sites.items[survey->sites.first + i];

		if (!(site->roles & SITE_TAIL))
			continue;
		to_unknown |= site->tail_target == NO_ID;
		if (site->tail_target != NO_ID) {
			to_goal |= site->tail_target == search->goal;
			reach(search, *chain, site->tail_target);
		}
	}
	if (to_goal)
		add_jumper(&search->to_goal, chain);
	else if (to_unknown && end_of(chain) != search->goal)
		add_jumper(&search->to_unknown, chain);
}

static enum certainty certain_if(bool proven)
{
	return proven ? CALLER_CERTAIN : CALLER_DOUBTFUL;
}

struct tail_chain tail_chain_find(const struct surveys *surveys, const struct call *call,
				  uint32_t function, const char *symbol)
{
	struct search search = { .surveys = surveys, .goal = function };
	struct tail_chain chain = { 0 };

	if (call->callee == NO_ID) {
		chain.import = call->import;
		if (call->import)
			chain.certainty = certain_if(!strcmp(call->import, symbol));
		else if (function == NO_ID ||
			 !(surveys->entrances[function] & ENTERED_BY_TAIL_JUMP))
			chain.certainty = CALLER_LIKELY;
		return chain;
	}
	reach(&search, chain, call->callee);
	for (size_t i = 0; i < search.reached_count; i++)
		follow_jumps(&search, &search.reached[i]);
	if (call->callee == function) {
		chain.certainty = certain_if(!search.to_goal.count && !search.cut_short);
		return chain;
	}
	chain = search.to_goal.count ? search.to_goal.first : search.to_unknown.first;
	chain.certainty = certain_if(search.to_goal.count + search.to_unknown.count == 1 &&
				     !search.cut_short);
	return chain;
}
