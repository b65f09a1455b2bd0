#include "capture/control/window.h"

#include "base/clock.h"
#include "capture/control/levels.h"
#include "capture/sys/priority.h"
#include "capture/uprobe/closers.h"
#include "capture/uprobe/trace_events.h"

#include <errno.h>
#include <poll.h>

#define MAX_WINDOW_PROCESSES 4
#define MAX_WINDOW_LINKS 8

/* The members of a group that are in one file. */
struct part {
	struct module *module;
	struct probe_list probes;
};

typedef ARRAY(struct part) part_array;

struct closing {
	struct window *window;
	struct links links;
	int alarm_fd;
};

static void close_when_due(void *argument)
{
	CLEANUP(freep) struct closing *closing = argument;
	struct session *session = closing->window->session;
	struct pollfd alarm = { .fd = closing->alarm_fd, .events = POLLIN };

	if (alarm.fd >= 0)
		ppoll(&alarm, 1, &(struct timespec){ .tv_nsec = MAX_WINDOW_NS }, NULL);
	watchdog_set_deadly(&session->watchdog, false);
	session_shared(session)->tells_switches = false;
	closing->window->is_armed = false;
	links_close_here(&closing->links);
	events_release();
}

static part_array split_group(const struct window *window, const struct group *group)
{
	part_array parts = { 0 };

	for (uint32_t i = 0; i < group->count; i++) {
		const struct function *function =
			session_processes(window->session)
				->registry.functions.items[group->members[i]];
		struct part *part = parts.items;

		while (part < parts.items + parts.count && part->module != function->module)
			part++;
		if (part == parts.items + parts.count)
			part = ARRAY_PUSH(parts, (struct part){ .module = function->module });
		probe_list_add_entries(&part->probes, function, LEVEL_ESTIMATED,
				       window->generation);
	}
	return parts;
}

static void parts_done(part_array *parts)
{
	ARRAY_FOREACH(part, *parts)
		probe_list_done(&part->probes);
	ARRAY_FREE(*parts);
}

static uint64_t claim_of(const struct process *process)
{
	bool can_take_part = process->admission == ADMISSION_TAKEN &&
			     process->leader == LEADER_RUNS && process->image == IMAGE_KNOWN;

	return can_take_part && !process->in_window ? process->cpu_ns - process->window_cpu_ns + 1
						    : 0;
}

/* A few that have been running. The others keep their claim, so that each has its turn. */
static bool choose_processes(const struct processes *processes, size_t limit)
{
	size_t chosen = 0;

	for (; chosen < limit; chosen++) {
		struct process *busiest = NULL;

		ARRAY_FOREACH(process, processes->all) {
			if (claim_of(*process) > (busiest ? claim_of(busiest) : 0) &&
			    process_is_alive(*process))
				busiest = *process;
		}
		if (!busiest || (chosen && claim_of(busiest) == 1))
			break;
		busiest->window_cpu_ns = busiest->cpu_ns;
		busiest->in_window = true;
	}
	return chosen;
}

/* Without @links, the probes are only defined. False if some could not be armed. */
static bool arm(struct session *session, const struct part *part, uint32_t pid, struct links *links)
{
	struct attach_request request =
		probe_list_request(&part->probes, session->kernel, PROGRAM_SITE, part->module, pid);
	u32_array refused = { 0 };
	bool is_whole;

	if (!links) {
		events_define(&request);
		return true;
	}
	is_whole = !links_open(&request, links, &refused) && !refused.count;
	ARRAY_FOREACH(index, refused) {
		union cookie cookie = { .value = request.cookies[*index] };

		ARRAY_PUSH(session->probes.refused,
			   session_processes(session)->registry.functions.items[cookie.function]);
	}
	ARRAY_FREE(refused);
	return is_whole;
}

static bool arm_parts(struct session *session, const part_array *parts, bool is_shared,
		      struct links *links)
{
	bool is_whole = true;
	double time_ns = 0;

	ARRAY_FOREACH(part, *parts) {
		struct reach reach = levels_reach(session, part->module);

		if (is_shared)
			is_whole &= arm(session, part, EVERY_PROCESS, links);
		else
			reach.links = reach.probed = 0;
		for (size_t i = 0; !is_shared && i < session_processes(session)->all.count; i++) {
			const struct process *process = session_processes(session)->all.items[i];

			if (process->in_window && process_maps(process, part->module)) {
				is_whole &= arm(session, part, process->pid, links);
				reach.links = ++reach.probed;
			}
		}
		if (links)
			levels_charge(session, 2 * part->probes.offsets.count, reach);
		time_ns += 2 * (double)part->probes.offsets.count *
			   costs_probe_time_ns(&session->costs, reach);
	}
	governor_note_work(session->governor, time_ns);
	return is_whole;
}

static void begin(struct window *window, uint64_t max_cost_ns)
{
	volatile struct window_state *state = &session_shared(window->session)->window;

	session_shared(window->session)->change_ns = 0;
	state->cost_ns = 0;
	state->max_cost_ns = max_cost_ns;
	state->start_ns = now_ns();
	state->end_ns = state->start_ns + MAX_WINDOW_NS;
	state->generation = window->generation;
	recorder_begin_window(window->session->recorder);
	window->count++;
}

/* The estimates need to know just when each thread runs, also through waits that are summed. */
static void follow_switches(struct session *session)
{
	session_shared(session)->tells_switches = true;
	if (session_shared(session)->has_summed_waits) {
		session_shared(session)->has_summed_waits = false;
		recorder_locate_threads(session->recorder);
	}
}

/* From the first breakpoint on, this thread does nothing but arm, and hand over to the closer. */
static void open_parts(struct window *window, const part_array *parts, bool is_shared,
		       uint64_t max_cost_ns)
{
	struct session *session = window->session;
	struct closing *closing = NEW(struct closing);

	*closing = (struct closing){ .window = window,
				     .alarm_fd = kernel_reset_window_alarm(session->kernel) };
	events_reserve();
	if (uprobe_backend()->uses_tracefs)
		arm_parts(session, parts, is_shared, NULL);
	follow_switches(session);
	window->is_armed = true;
	priority_hurry(true);
	watchdog_set_deadly(&session->watchdog, true);
	session_shared(session)->change_ns = now_ns();
	/* A probe that is missing would pass for a function that is not called. */
	if (arm_parts(session, parts, is_shared, &closing->links)) {
		begin(window, max_cost_ns);
	} else {
		window->failures++;
		closing->alarm_fd = -1;
	}
	closers_submit(close_when_due, closing, CLOSER_URGENT);
	priority_hurry(false);
	levels_take_refusals(session);
}

void window_open(struct window *window, uint64_t usual_cost_ns)
{
	const struct processes *processes = session_processes(window->session);
	struct group group = recorder_choose_group(window->session->recorder);
	CLEANUP(parts_done) part_array parts = { 0 };
	bool is_shared = true;

	window->generation = window->generation % MAX_GENERATION + 1;
	parts = split_group(window, &group);
	ARRAY_FOREACH(part, parts)
		is_shared &= part->module->is_shared;
	ARRAY_FOREACH(process, processes->all)
		(*process)->in_window = is_shared;
	if (parts.count &&
	    (is_shared || choose_processes(processes, MIN(MAX(MAX_WINDOW_LINKS / parts.count, 1),
							  MAX_WINDOW_PROCESSES))))
		open_parts(window, &parts, is_shared,
			   (uint64_t)(group.length * (double)usual_cost_ns));
}

bool window_is_open(struct window *window)
{
	return recorder_has_window(window->session->recorder) || window->is_armed;
}
