#include "capture/sampling.h"

#include "base/clock.h"
#include "base/log.h"

#include <math.h>
#include <string.h>

/* The parts of the budget for samples, and for the stacks of entries and suspensions. */
#define SAMPLE_SHARE 0.15
#define STACK_SHARE 0.03
#define TYPICAL_STACK_PAGES 3
#define LEAST_INTERVAL_NS (1001 * NS_PER_US)
#define MAX_INTERVAL_NS (101 * NS_PER_MS)

#define LOCATING_INTERVAL_NS NS_PER_MS
#define LOCATING_NS (200 * NS_PER_MS)

/* The clock is odd, so that it keeps step with no round period in the target. */
static uint64_t interval_for(double cost_ns, double share)
{
	return (uint64_t)fmin(fmax(cost_ns / share, LEAST_INTERVAL_NS), MAX_INTERVAL_NS) | 1;
}

static struct kernel *kernel_of(const struct sampling *sampling)
{
	return sampling->recorder->arming->kernel;
}

static double stack_cost_ns(const struct sampling *sampling)
{
	return TYPICAL_STACK_PAGES * sampling->recorder->costs.page_ns;
}

void sampling_prepare(struct sampling *sampling)
{
	kernel_shared(kernel_of(sampling))->stack_interval_ns =
		interval_for(stack_cost_ns(sampling), STACK_SHARE * sampling->budget);
}

void sampling_start(struct sampling *sampling)
{
	const struct recorder *recorder = sampling->recorder;
	volatile struct shared_state *shared = kernel_shared(kernel_of(sampling));
	int err = 0;

	sampling->started = true;
	sampling->interval_ns = interval_for(recorder->costs.sample_ns + stack_cost_ns(sampling),
					     SAMPLE_SHARE * sampling->budget);
	shared->wants_context = shared->sampling = true;
	shared->sums_only = false;
	ARRAY_FOREACH(process, *recorder->processes) {
		if (!err && !(*process)->ended)
			err = sampler_add_process(&sampling->sampler, kernel_of(sampling),
						  (*process)->pid, sampling->interval_ns);
	}
	if (!err)
		return;
	sampler_close(&sampling->sampler);
	sampling->interval_ns = 0;
	log_warning("perf events are not available (%s), so functions that are not traced get no "
		    "times; allow perf_event_open, or use --exact",
		    strerror(-err));
	catalog_add_note(recorder->emitter->catalog,
			 "Perf events were not available, so there are no samples.");
}

static void locate_running_threads(struct sampling *sampling, uint64_t time_ns)
{
	sampling->locating_since_ns = time_ns;
	ARRAY_FOREACH(thread, sampling->recorder->threads.all) {
		if (!sampling->started && !(*thread)->stack_known)
			sampler_add_thread(&sampling->locator, kernel_of(sampling),
					   (*thread)->frames.tid, LOCATING_INTERVAL_NS);
	}
}

uint64_t sampling_step(struct sampling *sampling, uint64_t time_ns)
{
	if (!sampling->locating_since_ns)
		locate_running_threads(sampling, time_ns);
	else if (time_ns >= sampling->locating_since_ns + LOCATING_NS)
		sampler_close(&sampling->locator);
	return UINT64_MAX;
}

void sampling_stop(struct sampling *sampling)
{
	sampler_close(&sampling->locator);
	sampler_close(&sampling->sampler);
}
