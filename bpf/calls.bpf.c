/* Uprobes and uretprobes of traced functions: a record for each hit. */
#include "stack.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Probe to the number of its hits that did not fit the ring. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __u32);
	__type(value, __u64);
} lost_hits SEC(".maps");

static __always_inline int count_lost_hit(__u32 probe)
{
	__u64 *count, zero = 0;

	count = bpf_map_lookup_elem(&lost_hits, &probe);
	if (!count) {
		bpf_map_update_elem(&lost_hits, &probe, &zero, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&lost_hits, &probe);
	}
	__sync_fetch_and_add(count ?: &shared.lost_unattributed, 1);
	return 0;
}

static __always_inline int send_short(struct thread_state *thread, struct record head, __u64 sp)
{
	struct short_record *record = reserve(thread, sizeof(*record), head);

	if (!record)
		return count_lost_hit(head.probe);
	record->sp = sp;
	submit(record);
	return 0;
}

SEC("uprobe")
int on_site(struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread = recorded_thread(task);
	union cookie cookie = { .value = bpf_get_attach_cookie(regs) };
	struct record head = { .kind = RECORD_HIT, .probe = cookie.probe };
	struct call_record *record;
	__u64 return_address = 0;

	if (!thread)
		return 0;
	head.time_ns = bpf_ktime_get_ns();
	if (!cookie.is_conditional || condition_holds(cookie.condition, regs->flags))
		head.flags = RECORD_TAKEN;
	if (cookie.is_entry)
		bpf_probe_read_user(&return_address, sizeof(return_address),
				    (const void *)(regs->sp + cookie.slot_offset));
	if (cookie.is_entry ? wants_stack(thread, return_address, regs->sp, head.time_ns)
			    : thread->needs_stack)
		head.flags |= send_stack(thread, task, regs, false);
	if (head.flags & RECORD_HAS_STACK)
		thread->needs_stack = false;
	if (!cookie.is_entry)
		return send_short(thread, head, regs->sp);

	record = reserve(thread, sizeof(*record), head);
	if (!record)
		return count_lost_hit(head.probe);
	record->sp = regs->sp;
	record->address = return_address;
	submit(record);
	return 0;
}

SEC("uretprobe")
int on_return(struct pt_regs *regs)
{
	struct thread_state *thread = recorded_thread(bpf_get_current_task_btf());
	union cookie cookie = { .value = bpf_get_attach_cookie(regs) };
	struct record head = { .kind = RECORD_RETURN, .probe = cookie.probe };

	if (!thread)
		return 0;
	head.time_ns = bpf_ktime_get_ns();
	return send_short(thread, head, regs->sp);
}
