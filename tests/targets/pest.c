/* Wakes every 50 us. At a real-time priority, it preempts whatever shares its core. */
#include <unistd.h>

int main(void)
{
	while (!usleep(50))
		continue;
	return 1;
}
