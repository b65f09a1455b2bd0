/* What libFuzzer calls. The environment names the target, since the arguments are libFuzzer's. */
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static target *run;

	run = run ?: target_named(getenv("FUZZ_TARGET") ?: "");
	run(bytes, size);
	return 0;
}
