#include "capture/kernel/calibrate.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/arch/stubs.h"
#include "capture/kernel/perf_events.h"
#include "capture/kernel/requirements.h"
#include "capture/sys/pinning.h"
#include "capture/sys/self_exe.h"
#include "capture/uprobe/links.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>

#define ROUNDS 301
#define SAMPLE_ROUNDS 21
#define SAMPLE_INTERVAL_NS (200 * NS_PER_US)
#define LEAST_GAP_NS NS_PER_US

/* Times of one call: before it, of its first and last record, and after it. */
struct round {
	uint64_t start_ns, first_ns, last_ns, end_ns;
};

struct phases {
	uint32_t before_ns, between_ns, after_ns;
};

static int arm_stubs(struct kernel *kernel, bool with_uretprobe, struct links *links)
{
	CLEANUP(closep) int program = self_exe_open();
	const union cookie other = { .is_pinned = true, .level = LEVEL_TRACED };
	const uint64_t entry = other.value | (union cookie){ .entry = ENTRY_INSIDE }.value;
	const uint64_t cookies[] = { entry, entry, other.value };
	const uint64_t offsets[] = { self_exe_offset(calibration_returning),
				     self_exe_offset(calibration_emulated),
				     self_exe_offset(calibration_stepped) };
	struct attach_request request = {
		.program_fd = kernel_program_fd(kernel, PROGRAM_SITE),
		.file_fd = program,
		.pid = getpid(),
		.offsets = offsets,
		.cookies = cookies,
		.count = ARRAY_SIZE(offsets),
	};
	u32_array refused = { 0 };
	int err = program < 0 ? program : links_open(&request, links, &refused);

	if (!err && with_uretprobe) {
		request.program_fd = kernel_program_fd(kernel, PROGRAM_RETURN);
		request.on_return = true;
		request.count = 1;
		err = links_open(&request, links, &refused);
	}
	ARRAY_FREE(refused);
	return err;
}

struct stamping {
	struct round *round, *end;
};

static bool stamp_round(void *context, const struct record *record)
{
	struct stamping *stamping = context;

	if (record->kind != RECORD_HIT && record->kind != RECORD_RETURN)
		return true;
	while (stamping->round < stamping->end && stamping->round->end_ns < record->time_ns)
		stamping->round++;
	if (stamping->round < stamping->end) {
		stamping->round->first_ns = stamping->round->first_ns ?: record->time_ns;
		stamping->round->last_ns = record->time_ns;
	}
	return true;
}

static int compare_u32(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static uint32_t median(uint32_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_u32);
	return values[count / 2];
}

/* Without records, all of the time counts as after. */
static struct phases measure(struct kernel *kernel, void (*stub)(void))
{
	struct round rounds[ROUNDS] = { 0 };
	struct stamping stamping = { rounds, rounds + ROUNDS };
	uint32_t before[ROUNDS], between[ROUNDS], after[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		rounds[i].start_ns = now_ns();
		stub();
		rounds[i].end_ns = now_ns();
	}
	kernel_set_handler(kernel, (struct record_handler){ stamp_round, &stamping });
	kernel_drain(kernel);
	kernel_set_handler(kernel, (struct record_handler){ 0 });
	for (int i = 0; i < ROUNDS; i++) {
		const struct round *round = &rounds[i];

		before[i] = (round->first_ns ?: round->start_ns) - round->start_ns;
		between[i] = round->last_ns - round->first_ns;
		after[i] = round->end_ns - (round->last_ns ?: round->start_ns);
	}
	return (struct phases){ median(before, ROUNDS), median(between, ROUNDS),
				median(after, ROUNDS) };
}

/* Samples show as gaps in a loop that does nothing but read the clock. */
static uint32_t measure_sample(void)
{
	uint64_t last_ns = now_ns(), end_ns = last_ns + 10 * SAMPLE_INTERVAL_NS * SAMPLE_ROUNDS;
	uint32_t gaps[SAMPLE_ROUNDS];
	size_t count = 0;

	while (count < SAMPLE_ROUNDS && last_ns < end_ns) {
		uint64_t time_ns = now_ns();

		if (time_ns - last_ns > LEAST_GAP_NS)
			gaps[count++] = MIN(time_ns - last_ns, SAMPLE_INTERVAL_NS);
		last_ns = time_ns;
	}
	return count ? median(gaps, count) : LEAST_GAP_NS;
}

static void measure_sampling(struct kernel *kernel, struct costs *costs)
{
	CLEANUP(perf_events_close) struct perf_events clock = { 0 };
	int core = sched_getcpu();
	struct pinning pinning = pin_to_core(core);

	if (!perf_events_add_clock(&clock, kernel, core, SAMPLE_INTERVAL_NS))
		costs->sample_ns = measure_sample();
	unpin(&pinning);
}

void calibration_publish(struct kernel *kernel, const struct costs *costs, double factor)
{
	volatile struct shared_state *shared = kernel_shared(kernel);

	shared->emulated_ns = (uint32_t)(factor * hit_cost_ns(costs->emulated));
	shared->stepped_ns = (uint32_t)(factor * hit_cost_ns(costs->stepped));
	shared->uretprobe_ns = (uint32_t)(factor * hit_cost_ns(costs->uretprobe));
}

static uint32_t less(uint32_t value, uint32_t part)
{
	return value > part ? value - part : 0;
}

static void measure_costs(struct kernel *kernel, bool with_uretprobe, struct costs *costs)
{
	/* Half of the clock's own cost falls on each side. */
	uint32_t clock = measure(kernel, calibration_unprobed).after_ns / 2;
	struct phases phases = measure(kernel, calibration_emulated);

	/* It was timed at another moment, and must not make a probe that fired seem silent. */
	clock = MIN(clock, phases.before_ns / 2);
	costs->emulated.before_ns = less(phases.before_ns, clock);
	costs->emulated.after_ns = less(phases.after_ns, clock);
	phases = measure(kernel, calibration_stepped);
	costs->stepped.before_ns = less(phases.before_ns, clock);
	costs->stepped.after_ns = less(phases.after_ns, clock);
	costs->uretprobe = costs->emulated;
	if (with_uretprobe) {
		phases = measure(kernel, calibration_returning);
		costs->uretprobe.before_ns = less(phases.between_ns, costs->emulated.after_ns);
		costs->uretprobe.after_ns = less(phases.after_ns, clock);
	}
}

int calibrate(struct kernel *kernel, struct costs *ret)
{
	struct links links = { 0 };
	/* On some kernels a uretprobe makes a system call, which a filter may punish. */
	bool with_uretprobe = prctl(PR_GET_SECCOMP) == 0;
	int err = arm_stubs(kernel, with_uretprobe, &links) ?: kernel_watch_self(kernel, true);

	if (!err) {
		*ret = (struct costs){ 0 };
		kernel_shared(kernel)->recording = true;
		measure_costs(kernel, with_uretprobe, ret);
		measure_sampling(kernel, ret);
		costs_derive(ret);
		calibration_publish(kernel, ret, 1);
		kernel_shared(kernel)->recording = false;
		/* The targets' threads were recorded too, and have to start afresh. */
		err = kernel_watch_self(kernel, false) ?: kernel_find_threads(kernel);
		kernel_drain(kernel);
	}
	links_close(&links, false);
	if (!err && !ret->emulated.before_ns)
		err = -EOPNOTSUPP; /* armed, but silent */
	return err ? requirements_explain(err, "cannot use uprobes") : 0;
}
