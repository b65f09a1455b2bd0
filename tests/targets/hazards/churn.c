// Hazard: 400 short threads reuse the same few stacks, and half of them end with frames
// still open. Per-thread state must be freed and must never pass to the next thread.
// build: gcc -O2 -g -pthread -o "$OUT" "$SRC"
// edges: *>worker=400 worker>task=1200 task>leaf=1200 worker>quit=200
#include <pthread.h>
#include <stdio.h>
#define FN __attribute__((noipa))

FN long leaf(long x)
{
	return x + 1;
}
FN long task(long x)
{
	return leaf(x) + 1;
}
FN void quit(long result)
{
	pthread_exit((void *)result);
}

FN void *worker(void *arg)
{
	long id = (long)arg, x = id;
	for (int i = 0; i < 3; i++)
		x = task(x);
	if (id & 1)
		quit(x);
	return (void *)x;
}

int main(void)
{
	for (long base = 0; base < 400; base += 8) {
		pthread_t threads[8];
		for (long i = 0; i < 8; i++)
			if (pthread_create(&threads[i], NULL, worker, (void *)(base + i)))
				return 2;
		for (long i = 0; i < 8; i++) {
			void *result;
			pthread_join(threads[i], &result);
			if ((long)result != base + i + 6)
				return 1;
		}
	}
	puts("ok");
}
