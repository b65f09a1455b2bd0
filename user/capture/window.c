#include "capture/window.h"

#include "base/clock.h"

#include <poll.h>
#include <stdatomic.h>

#define CLOSER_STACK_BYTES (64 * 1024UL)

struct closing {
	pthread_t thread;
	struct links links;
	const struct vigil *vigil;
	int alarm_fd;
	uint64_t max_ns;
	atomic_bool is_over;
};

static void *close_when_due(void *argument)
{
	struct closing *closing = argument;
	struct pollfd alarm = { .fd = closing->alarm_fd, .events = POLLIN };
	int last;

	ppoll(&alarm, 1, &(struct timespec){ .tv_nsec = (long)closing->max_ns }, NULL);
	vigil_set_deadly(closing->vigil, false);
	closing->is_over = true;
	if (closing->links.fds.count) {
		last = closing->links.fds.items[--closing->links.fds.count];
		links_close(&closing->links);
		close(last);
	}
	links_finish(&closing->links);
	return NULL;
}

static const struct process *process_of(const struct arming *arming, const struct module *module)
{
	return arming->shards.items[module->first_shard].process;
}

/* One link for each module, since a link takes one file. A probe that fails stays silent. */
static void arm_group(struct window *window, const struct group *group, struct links *links)
{
	const struct arming *arming = window->arming;
	bool armed[MAX_GROUP] = { false };

	for (uint32_t i = 0; i < group->count; i++) {
		const struct module *module = arming->functions.items[group->members[i]]->module;
		CLEANUP(probe_list_done) struct probe_list list = { 0 };
		u32_array refused = { 0 };

		for (uint32_t j = i; j < group->count; j++) {
			const struct function *function =
				arming->functions.items[group->members[j]];

			if (!armed[j] && function->module == module) {
				probe_list_add_entry(&list, function, LEVEL_ESTIMATED,
						     window->generation);
				armed[j] = true;
			}
		}
		attach_probes(&(struct attach_request){ .program_fd = kernel_program_fd(
								arming->kernel, PROGRAM_SITE),
							.file_fd = module->fd,
							.pid = process_of(arming, module)->pid,
							.offsets = list.offsets.items,
							.cookies = list.cookies.items,
							.count = list.offsets.count },
			      links, &refused);
		ARRAY_FREE(refused);
	}
}

bool window_can_open(const struct window *window, const struct group *group)
{
	for (uint32_t i = 0; i < group->count; i++) {
		const struct process *process = process_of(
			window->arming, window->arming->functions.items[group->members[i]]->module);

		if (process->leaderless && !process->ended)
			return false;
	}
	return true;
}

static bool start_closer(struct closing *closing)
{
	pthread_attr_t attributes;
	bool started;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_BYTES);
	started = !pthread_create(&closing->thread, &attributes, close_when_due, closing);
	pthread_attr_destroy(&attributes);
	return started;
}

static void begin(struct window *window, uint64_t max_cost_ns, uint64_t max_ns)
{
	volatile struct window_state *state = &kernel_shared(window->arming->kernel)->window;

	state->cost_ns = state->middle_ns = 0;
	state->max_cost_ns = max_cost_ns;
	state->start_ns = now_ns();
	state->end_ns = state->start_ns + max_ns;
	state->generation = window->generation;
	counting_begin_window(window->counting, state);
	window->count++;
}

void window_open(struct window *window, const struct group *group, uint64_t max_cost_ns,
		 uint64_t max_ns)
{
	struct kernel *kernel = window->arming->kernel;
	struct closing *closing = NEW(struct closing);

	window->generation = window->generation % MAX_GENERATION + 1;
	closing->vigil = window->vigil;
	closing->alarm_fd = kernel_reset_window_alarm(kernel);
	closing->max_ns = max_ns;
	vigil_set_deadly(window->vigil, true);
	vigil_hurry(true);
	arm_group(window, group, &closing->links);
	kernel_drain(kernel);
	begin(window, max_cost_ns, max_ns);
	if (start_closer(closing)) {
		ARRAY_PUSH(window->closings, closing);
	} else {
		window->counting->window = NULL;
		vigil_set_deadly(window->vigil, false);
		links_finish(&closing->links);
		free(closing);
	}
	vigil_hurry(false);
}

bool window_is_over(struct window *window)
{
	size_t kept = 0;

	counting_pass_time(window->counting, kernel_drained_ns(window->arming->kernel));
	ARRAY_FOREACH(closing, window->closings) {
		if (pthread_tryjoin_np((*closing)->thread, NULL))
			window->closings.items[kept++] = *closing;
		else
			free(*closing);
	}
	window->closings.count = kept;
	return !window->counting->window && (!kept || ARRAY_LAST(window->closings)->is_over);
}

void window_done(struct window *window)
{
	ARRAY_FOREACH(closing, window->closings) {
		pthread_join((*closing)->thread, NULL);
		free(*closing);
	}
	ARRAY_FREE(window->closings);
}
