// Hazard: a signal handler runs on an alternate stack ABOVE the thread's stack. By stack
// pointer alone the interrupted frames look dead, yet they all return afterwards.
// build: gcc -O2 -g -pthread -o "$OUT" "$SRC"
// edges: *>worker=1 worker>outer=20 outer>inner=20 *>handler=20 handler>note=20
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#define FN __attribute__((noipa))
enum {
	SIZE = 256 * 1024
};

static char stacks[2][SIZE] __attribute__((aligned(4096))); // [0] thread, [1] signals
static volatile int on_alt, sum;

FN void note(const char *local)
{
	on_alt += local >= stacks[1] && local < stacks[1] + SIZE;
}
FN void handler(int sig)
{
	char local = sig;
	note(&local);
}
FN int inner(int x)
{
	raise(SIGUSR1);
	return x + 1;
}
FN int outer(int x)
{
	return inner(x) * 2;
}

FN void *worker(void *arg)
{
	stack_t alt = { .ss_sp = stacks[1], .ss_size = SIZE };
	if (sigaltstack(&alt, NULL))
		return arg;
	for (int i = 0; i < 20; i++)
		sum += outer(i);
	return arg;
}

int main(void)
{
	struct sigaction sa = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
	pthread_attr_t attr;
	pthread_t thread;
	sigaction(SIGUSR1, &sa, NULL);
	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, stacks[0], SIZE);
	if (pthread_create(&thread, &attr, worker, NULL))
		return 2;
	pthread_join(thread, NULL);
	if (on_alt != 20 || sum != 420)
		return 1;
	puts("ok");
}
