/* The call paths of the flame graph. */
#include "report/html_data.h"
#include "report/stacks.h"

#include <inttypes.h>

#define MAX_PATHS 50000

void html_put_stacks(const struct html_writer *writer, bool by_thread)
{
	static const char kinds[] = { [STACK_ROOT] = 'r',
				      [STACK_THREAD] = 't',
				      [STACK_FUNCTION] = 'f',
				      [STACK_WAIT] = 'w',
				      [STACK_OTHER] = 'o' };
	struct stack_query query = { writer->options, MAX_PATHS, by_thread };
	stack_array nodes = stacks_of(writer->table, &query);

	ARRAY_FOREACH(node, nodes) {
		uint64_t count = stacks_knows_calls(writer->table, node) ? node->own.calls
									 : node->suspensions;

		if (node->kind == STACK_FUNCTION)
			writer->named[node->id] = true;
		fprintf(writer->stream, "%c[%u,\"%c\",%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]",
			node == nodes.items ? '[' : ',', node->depth, kinds[node->kind], node->id,
			node->total.cpu_us, node->total.wait_us, count);
	}
	fputc(']', writer->stream);
	ARRAY_FREE(nodes);
}
