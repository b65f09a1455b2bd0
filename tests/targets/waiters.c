/* Threads that each wait in one way. It prints how long each did, by its own clock, in ms. */
#include "function.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 10
#define HOLD_US 20000
#define SPIN_MS 200
#define FILE_SIZE (8 << 20)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t turn;
static int channel[2];

static double read_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* It grows only while the thread is off its CPU. */
static double away_ms(void)
{
	return read_ms(CLOCK_MONOTONIC) - read_ms(CLOCK_THREAD_CPUTIME_ID);
}

static void check(int ok)
{
	if (!ok)
		abort();
}

FUNCTION void take_lock(void)
{
	check(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
}

FUNCTION void read_pipe(void)
{
	char byte;

	check(read(channel[0], &byte, 1) == 1);
}

/* The last nap is the one slow call. */
FUNCTION void nap(void)
{
	static int naps;

	check(!usleep(++naps == ROUNDS ? 5 * HOLD_US : HOLD_US));
}

FUNCTION void poll_nothing(void)
{
	check(!poll(NULL, 0, HOLD_US / 1000));
}

FUNCTION void await_child(void)
{
	pid_t child = fork();

	if (!child)
		_exit(usleep(HOLD_US));
	check(waitpid(child, NULL, 0) == child);
}

FUNCTION void hog(void)
{
	double end_ms = read_ms(CLOCK_THREAD_CPUTIME_ID) + SPIN_MS;

	while (read_ms(CLOCK_THREAD_CPUTIME_ID) < end_ms) {
		for (volatile int i = 0; i < 100000; i++)
			continue;
	}
}

FUNCTION void sync_file(int file)
{
	check(!fsync(file));
}

FUNCTION void touch_pages(const volatile char *pages)
{
	for (size_t i = 0; i < FILE_SIZE; i += 1 << 16)
		check(pages[i] == 0);
}

static double timed(void (*action)(void))
{
	double start_ms = away_ms();

	action();
	return away_ms() - start_ms;
}

static void repeat(const char *name, void (*action)(void))
{
	double total_ms = 0;

	for (int i = 0; i < ROUNDS; i++)
		total_ms += timed(action);
	printf("%s %f\n", name, total_ms);
}

static void *hold_lock(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	for (int i = 0; i < ROUNDS; i++) {
		pthread_mutex_lock(&mutex);
		pthread_barrier_wait(&turn);
		usleep(HOLD_US);
		pthread_mutex_unlock(&mutex);
		pthread_barrier_wait(&turn);
	}
	return unused;
}

static void *write_pipe(void *unused)
{
	prctl(PR_SET_NAME, "writer");
	for (int i = 0; i < ROUNDS; i++)
		check(!usleep(HOLD_US) && write(channel[1], "", 1) == 1);
	return unused;
}

static void *rival(void *done)
{
	while (!*(volatile int *)done)
		continue;
	return NULL;
}

static void contend_for_lock(void)
{
	double total_ms = 0;
	pthread_t holder;

	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&holder, NULL, hold_lock, NULL);
	for (int i = 0; i < ROUNDS; i++) {
		/* So that the holder is there first, and this thread wakes it. */
		check(!usleep(HOLD_US / 10));
		pthread_barrier_wait(&turn);
		total_ms += timed(take_lock);
		pthread_barrier_wait(&turn);
	}
	pthread_join(holder, NULL);
	printf("take_lock %f\n", total_ms);
}

static void contend_for_cpu(void)
{
	volatile int done = 0;
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	check(!sched_setaffinity(0, sizeof(one), &one));
	pthread_create(&thread, NULL, rival, (void *)&done);
	printf("hog %f\n", timed(hog));
	done = 1;
	pthread_join(thread, NULL);
}

static void use_disk(const char *path)
{
	static char zeros[FILE_SIZE];
	int file = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
	void *pages;

	check(file >= 0 && !unlink(path) && write(file, zeros, FILE_SIZE) == FILE_SIZE);
	sync_file(file);
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	pages = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, file, 0);
	check(pages != MAP_FAILED && !madvise(pages, FILE_SIZE, MADV_RANDOM));
	touch_pages(pages);
}

/* With the name of a new file, it waits only for the disk. */
int main(int argc, char **argv)
{
	pthread_t writer;

	if (argc > 1) {
		use_disk(argv[1]);
		return 0;
	}
	repeat("await_child", await_child);
	contend_for_lock();
	check(!pipe(channel));
	pthread_create(&writer, NULL, write_pipe, NULL);
	repeat("read_pipe", read_pipe);
	pthread_join(writer, NULL);
	repeat("nap", nap);
	repeat("poll_nothing", poll_nothing);
	contend_for_cpu();
	return 0;
}
