#include "capture/control/follower.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/control/discovery.h"
#include "capture/control/levels.h"
#include "capture/control/silence.h"
#include "capture/kernel/requirements.h"
#include "capture/target/gaps.h"
#include "capture/target/moved_code.h"
#include "capture/target/scope.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>

#define LOOKING_SHARE 0.01 /* of a core */
#define MAX_CREDIT_NS (50.0 * NS_PER_MS)
#define LASTING_NS (50 * NS_PER_MS)
/* The ring holds more than this, even where all is traced. */
#define MAX_PAUSE_NS (200 * NS_PER_MS)

#define MAX_DRAINS 200 /* each ends at a change */
/* Code can also appear by mprotect, and a record can be lost. */
#define POLL_NS NS_PER_S

static int await_end(struct session *session, struct process *process)
{
	int err = process->life == LIFE_RUNNING
			  ? event_loop_add_process(&session->loop, process->pidfd, process)
			  : 0;

	return err ? log_error(err, "cannot wait for process %u: %s", process->pid, strerror(-err))
		   : 0;
}

static void attach_runtimes(struct session *session, struct process *process)
{
	session->needs_samples |=
		process_attach_runtimes(process, session->kernel, session->catalog);
}

void follower_examine(struct follower *follower, struct process *process)
{
	struct session *session = follower->session;
	uint64_t start_ns = now_ns();

	if (process->life == LIFE_REPORTED) {
		process->pidfd = pidfd_open((pid_t)process->pid, 0);
		/* It may have ended, and its pid gone to a stranger. */
		if (process->pidfd >= 0 && pidfd_is_alive(process->pidfd) &&
		    (kernel_follows(session->kernel, process->pidfd) ||
		     procfs_live_thread(process->pid) != process->pid)) {
			process->life = LIFE_RUNNING;
			await_end(session, process);
		} else if (process->pidfd >= 0 || errno != EMFILE) {
			process->life = LIFE_ENDED;
		}
	}
	if (process->image == IMAGE_STALE)
		process_refresh(process);
	attach_runtimes(session, process);
	follower->credit_ns -= (double)(now_ns() - start_ns);
	session->has_news = true;
}

static void describe(struct session *session, const struct process_change *change)
{
	if (session_processes(session)->has_scope && change->kind != CHANGE_MAP)
		scope_describe_process(change->process, *change->comm, session->catalog);
}

/* Its mappings are as well known as they will be. */
static void settle(struct follower *follower, const struct process_change *change)
{
	struct session *session = follower->session;
	struct process *process = change->process;

	describe(session, change);
	silence_note_moves(session, process);
	attach_runtimes(session, process);
	if (process->hold != HOLD_NONE)
		return;
	planning_sort(follower->planning, process);
	gaps_note(process, process->leader != LEADER_RUNS || change->kind == CHANGE_CANDIDATE,
		  session->catalog);
	if (change->inode)
		gaps_note_passing_code(process, change->inode, session->catalog);
}

static void settle_or_wait(struct follower *follower, const struct process_change *change)
{
	if (change->process->image != IMAGE_OPENING) {
		settle(follower, change);
		return;
	}
	/* If it ends before its files are read, it must not pass for its parent's program. */
	describe(follower->session, change);
	if (!follower->unsettled.count)
		follower->paused_ns = now_ns();
	ARRAY_PUSH(follower->unsettled, *change);
}

void follower_take_modules(struct follower *follower)
{
	size_t kept = 0;

	ARRAY_FOREACH(process, session_processes(follower->session)->all) {
		bool was_opening = (*process)->image == IMAGE_OPENING;

		process_take_modules(*process);
		if (was_opening)
			attach_runtimes(follower->session, *process);
	}
	ARRAY_FOREACH(change, follower->unsettled) {
		if (change->process->image == IMAGE_OPENING)
			follower->unsettled.items[kept++] = *change;
		else
			settle(follower, change);
	}
	follower->unsettled.count = kept;
	follower->session->has_news = true;
}

static void count_fork(struct session *session)
{
	session->meter.forks++;
	session->meter.forks_ns += session->costs.process_ns;
	if (session_shared(session)->tells_switches || probe_set_count(&session->probes, NULL))
		session->meter.forks_ns += session->costs.fork_ns;
}

static void take_new_code(struct follower *follower, const struct process_change *change)
{
	struct session *session = follower->session;
	struct process *process = change->process;

	if (change->kind == CHANGE_MAP)
		process->image = IMAGE_STALE;
	else
		memcpy(process->comm, change->comm, MAX_COMM_LENGTH);
	if (change->kind == CHANGE_EXEC)
		kernel_set_walker(session->kernel, process->pid, NULL);
	if (change->kind == CHANGE_EXEC && process_is_leaderless(process))
		process->leader = LEADER_REPLACED;
	if (change->kind == CHANGE_BIRTH && process->admission == ADMISSION_INHERITED &&
	    process->hold == HOLD_NONE && process->image != IMAGE_SPAWNING)
		count_fork(session);
	if (session_shared(session)->is_attentive || process->hold != HOLD_NONE ||
	    (process->life == LIFE_RUNNING && change->time_ns > process->image_ns + LASTING_NS))
		follower_examine(follower, process);
	else
		session->needs_samples = true;
	settle_or_wait(follower, change);
}

static void take_candidate(struct follower *follower, struct process_change change)
{
	change.process = discovery_consider(follower->session, &change);
	if (!change.process)
		return;
	change.kind = CHANGE_CANDIDATE;
	await_end(follower->session, change.process);
	settle_or_wait(follower, &change);
	follower->session->has_news = true;
}

static void take_change(struct follower *follower, const struct process_change *change)
{
	struct session *session = follower->session;

	switch (change->kind) {
	case CHANGE_BIRTH:
	case CHANGE_EXEC:
	case CHANGE_MAP:
		take_new_code(follower, change);
		break;
	case CHANGE_LEADER_EXIT:
		gaps_note(change->process, true, session->catalog);
		session->needs_samples = true;
		break;
	case CHANGE_STRAY:
		count_fork(session);
		/* Even if it has ended by now, since a child of its own may go on. */
		follower->admission->wants_cleanup = true;
		session->has_news = true;
		if (session_processes(session)->has_scope)
			take_candidate(follower, *change);
		break;
	case CHANGE_CANDIDATE:
		take_candidate(follower, *change);
		break;
	}
}

bool follower_is_paused(const struct follower *follower)
{
	return follower->unsettled.count && now_ns() < follower->paused_ns + MAX_PAUSE_NS;
}

static bool take_changes(struct follower *follower)
{
	struct session *session = follower->session;
	struct process_change change;
	bool had_any = false;

	while (recorder_take_change(session->recorder, &change)) {
		take_change(follower, &change);
		had_any = true;
	}
	if (follower->credit_ns < 0 && !session->options->exact)
		session_shared(session)->is_attentive = false;
	return had_any;
}

bool follower_drain(struct follower *follower)
{
	take_changes(follower);
	for (int i = 0; i < MAX_DRAINS && !follower_is_paused(follower); i++) {
		bool is_emptied = kernel_drain(follower->session->kernel);

		if (!take_changes(follower))
			return is_emptied;
	}
	return false;
}

static void take_move(struct follower *follower, uint32_t pid, const struct mapping *range)
{
	struct process *process = processes_find(session_processes(follower->session), pid);

	if (range->module)
		silence_note_move(follower->session, range);
	if (process && process->image == IMAGE_KNOWN) {
		process->image = IMAGE_STALE;
		follower_examine(follower, process);
	}
}

void follower_mend_code(struct follower *follower)
{
	struct session *session = follower->session;
	ARRAY(int) stopped = { 0 };
	struct idmap places = { 0 };
	struct code_move move;

	if (!session_shared(session)->has_moved_code)
		return;
	session_shared(session)->has_moved_code = false;
	while (kernel_take_code_move(session->kernel, &move)) {
		struct mapping range;

		if (idmap_number(&places, move.pid) == stopped.count)
			ARRAY_PUSH(stopped, (int)move.pid);
		range = moved_code_mend(&move, &session_processes(session)->registry);
		take_move(follower, move.pid, &range);
	}
	/* Only now, and only once, since one stop may stand for several moves. */
	ARRAY_FOREACH(pid, stopped)
		kill(*pid, SIGCONT);
	ARRAY_FREE(stopped);
	idmap_clear(&places);
}

int follower_start(struct follower *follower)
{
	struct session *session = follower->session;
	const struct processes *processes = session_processes(session);
	int err = 0;

	session_shared(session)->mends_code = may_signal_any_process();
	ARRAY_FOREACH(item, processes->all) {
		struct process *process = *item;

		if (processes->has_scope)
			scope_describe_process(process, false, session->catalog);
		if (process_is_leaderless(process) && !processes->has_scope && !process->is_child)
			log_warning(
				"the main thread of process %u has exited, so its calls cannot be "
				"counted; start it as `fprofbpf -- COMMAND` for that",
				process->pid);
		silence_note_moves(session, process);
		attach_runtimes(session, process);
		session->needs_samples |= process_poll_runtimes(process);
		err = err ?: await_end(session, process);
	}
	return err;
}

/* No record has told of the execs and the libraries that came while the probes were being armed. */
static void catch_up(struct follower *follower, struct process *process)
{
	struct process_change change = { .kind = CHANGE_MAP, .process = process };

	if (process_has_new_image(process)) {
		process_forget_image(process);
		/* Any of its threads may have made the call. */
		process->leader = LEADER_REPLACED;
		process->image_ns = follower->session->start_ns;
		change.kind = CHANGE_EXEC;
	}
	process->image = IMAGE_STALE;
	follower_examine(follower, process);
	settle_or_wait(follower, &change);
}

void follower_begin_recording(struct follower *follower)
{
	struct session *session = follower->session;
	const struct processes *processes = session_processes(session);
	u32_array pids = processes->has_scope ? procfs_pids() : (u32_array){ 0 };

	follower->credit_ns = MAX_CREDIT_NS;
	follower->credited_ns = follower->polled_ns = session->start_ns;
	follower->admission->wants_cleanup |= session_shared(session)->has_early_stray;
	session->has_news = true;
	ARRAY_FOREACH(item, processes->all) {
		struct process *process = *item;

		if (!session->options->command && process->life == LIFE_RUNNING &&
		    (!processes->is_crowd || process->admission == ADMISSION_TAKEN))
			catch_up(follower, process);
		/* Until now, an exit has sent no record. */
		if (process->linked.count && procfs_live_thread(process->pid) != process->pid &&
		    process_is_alive(process))
			process->leader = LEADER_LOST;
		gaps_note(process,
			  process_is_leaderless(process) || session->targets.launch.ran_unheld,
			  session->catalog);
		session->needs_samples |=
			process->coverage != COVERAGE_FULL || process_is_leaderless(process);
	}
	/* For those that began while the capture was being set up. */
	ARRAY_FOREACH(pid, pids)
		take_candidate(follower, (struct process_change){ .pid = *pid });
	ARRAY_FREE(pids);
}

static void tell_of_orphans(struct follower *follower)
{
	const struct processes *processes = session_processes(follower->session);

	if (follower->told_of_orphans || processes->has_scope || !processes->all.count)
		return;
	ARRAY_FOREACH(process, processes->all) {
		if (!(*process)->is_child || (*process)->life == LIFE_ENDED)
			return;
	}
	follower->told_of_orphans = true;
	log_notice("the target has ended, but processes that it started go on; Ctrl-C ends the "
		   "capture, and --no-children would have");
}

void follower_tick(struct follower *follower, uint64_t time_ns)
{
	struct session *session = follower->session;
	bool polls = time_ns >= follower->polled_ns + POLL_NS;

	follower->credit_ns = fmin(
		follower->credit_ns + LOOKING_SHARE * (double)(time_ns - follower->credited_ns),
		MAX_CREDIT_NS);
	follower->credited_ns = time_ns;
	follower->polled_ns = polls ? time_ns : follower->polled_ns;
	if (follower->credit_ns > MAX_CREDIT_NS / 4)
		session_shared(session)->is_attentive = true;
	ARRAY_FOREACH(item, session_processes(session)->all) {
		struct process *process = *item;
		bool is_unknown = process->life == LIFE_REPORTED || process->image == IMAGE_STALE;

		if (process->hold != HOLD_NONE || process->life == LIFE_ENDED ||
		    time_ns < process->image_ns + LASTING_NS)
			continue;
		if (polls && process->admission == ADMISSION_TAKEN && process->image == IMAGE_KNOWN)
			process->image = IMAGE_STALE;
		if (is_unknown || process->image == IMAGE_STALE) {
			follower_examine(follower, process);
			settle_or_wait(follower,
				       &(struct process_change){ .kind = is_unknown ? CHANGE_EXEC
										    : CHANGE_MAP,
								 .process = process });
		}
		if (process->life == LIFE_RUNNING &&
		    (!process->runtimes.is_polled ||
		     (polls && process->admission == ADMISSION_TAKEN)))
			session->needs_samples |= process_poll_runtimes(process);
	}
}

void follower_reap(struct follower *follower)
{
	struct session *session = follower->session;
	struct processes *processes = session_processes(session);

	for (size_t i = processes->all.count; !follower->unsettled.count && i-- > 0;) {
		struct process *process = processes->all.items[i];

		if (process->life != LIFE_ENDED)
			continue;
		recorder_forget_process(session->recorder, process);
		admission_drop(follower->admission, process);
		processes_remove(processes, i);
	}
	tell_of_orphans(follower);
}
