/* facts: a table of the members of capture_facts, which saving, loading and merging all follow. */
#pragma once

#include "trace/catalog.h"

enum fact_type {
	FACT_BOOL,
	FACT_U32,
	FACT_U64,
	FACT_TEXT
};

/* What becomes of two values in a merge. Texts that differ are listed. */
enum fact_merge {
	MERGE_SUM,
	MERGE_LARGEST,
	MERGE_EARLIEST,
	MERGE_LIST
};

struct fact {
	size_t offset;
	enum fact_type type;
	enum fact_merge merge;
};

/* A fact's index is its key in files. The notes are not in the table. */
extern const struct fact fact_table[];
extern const size_t fact_count;

uint64_t fact_number(const struct capture_facts *facts, const struct fact *fact);
void fact_set_number(struct capture_facts *facts, const struct fact *fact, uint64_t value);
const char *fact_text(const struct capture_facts *facts, const struct fact *fact); /* or NULL */
void fact_set_text(struct capture_facts *facts, const struct fact *fact, const char *text);

/* Whether the two were captured on more than one host. */
bool facts_span_hosts(const struct capture_facts *a, const struct capture_facts *b);

/* Leaves the notes alone. */
void facts_merge(struct capture_facts *into, const struct capture_facts *from);
void facts_done(struct capture_facts *facts);
