// Until its input ends: calls, sleeps with returns pending, and throws through all of them.
// It answers each line with "ok", or ends with status 1 as soon as a result is wrong.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <unistd.h>

#include "function.h"

static std::atomic<long> rounds;
static int destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

FUNCTION long triple(long value)
{
	return 3 * value;
}

// NOLINTNEXTLINE(misc-no-recursion)
FUNCTION long descend(int depth, bool throws)
{
	Guard guard;

	if (depth)
		return triple(descend(depth - 1, throws)) + 1;
	usleep(300);
	if (throws)
		throw std::runtime_error("deep");
	return 0;
}

FUNCTION void check_for_ever()
{
	for (;; rounds++) {
		long result = -1;

		destroyed = 0;
		try {
			result = descend(4, rounds % 2);
		} catch (const std::runtime_error &) {
			result = 40 * (rounds % 2);
		}
		if (result != 40 || destroyed != 5)
			_exit(1);
	}
}

int main()
{
	char line[16];

	std::thread(check_for_ever).detach();
	while (fgets(line, sizeof(line), stdin)) {
		for (long enough = rounds + 2; rounds < enough;)
			usleep(100);
		puts("ok");
		fflush(stdout);
	}
	_exit(0);
}
