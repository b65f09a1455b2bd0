// Hazard: time spent suspended (nanosleep, futex, pipe) is not CPU time, and belongs to the
// function that waited. Each wait lasts 50 ms in all; busy() burns 20 ms and never waits.
// build: gcc -O2 -g -pthread -o "$OUT" "$SRC"
// edges: main>nap=2 main>wait_futex=1 main>wait_pipe=1 main>busy=1 *>writer=1
// suspend: nap>=45 wait_futex>=45 wait_pipe>=35
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#define FN __attribute__((noipa))
#define MS(n) (&(struct timespec){ 0, (n)*1000000L })

static int fds[2];

FN int nap(void)
{
	return nanosleep(MS(25), NULL) == 0;
}

FN int wait_futex(void)
{
	int word = 0;
	return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, MS(50)) == -1 && errno == ETIMEDOUT;
}

FN void *writer(void *arg)
{
	nanosleep(MS(50), NULL);
	return write(fds[1], "x", 1) == 1 ? arg : NULL;
}

FN int wait_pipe(void)
{
	pthread_t thread;
	char c;
	if (pipe(fds) || pthread_create(&thread, NULL, writer, NULL))
		return 0;
	return read(fds[0], &c, 1) == 1 && c == 'x' && pthread_join(thread, NULL) == 0;
}

FN void busy(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
		for (volatile int i = 0; i < 50000; i++) {
		}
}

int main(void)
{
	int naps = nap();

	if (naps + nap() != 2 || !wait_futex() || !wait_pipe())
		return 1;
	busy();
	puts("ok");
}
