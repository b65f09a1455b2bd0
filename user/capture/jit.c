#include "capture/jit.h"

void jit_free(struct jit *jit)
{
	(void)jit;
}
struct function *jit_function_at(struct jit *jit, uint64_t address)
{
	(void)jit;
	(void)address;
	return NULL;
}
bool jit_poll(struct process *process)
{
	(void)process;
	return false;
}
