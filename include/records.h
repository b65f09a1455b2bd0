/* What the BPF programs and the collector share: ring buffer records, cookies and settings. */
#pragma once

#include "levels.h"
#include "machine.h"
#include "wait_causes.h"

#include <linux/types.h>

#define STACK_PAGE_SIZE 4096
#define MAX_STACK_PAGES 32
#define COMM_SIZE 16

/* A probe is named by its function's number in the capture, and its own in that function's plan. */
#define MAX_FUNCTIONS (1 << 20)
#define MAX_SITES (1 << 13)
#define MAX_SLOT_WORDS ((1 << 15) - 1)
#define MAX_GENERATION 31

/*
 * Go moves its stacks, so records give a stack pointer that stays the same: the top bit is set, the
 * low bits count down from the stack's end, and those between name the goroutine.
 */
#define GOROUTINE_FLAG (1ULL << 63)
#define GOROUTINE_STACK_BITS 31

/* Each says which structure it has. */
enum record_kind {
	RECORD_HIT,	   /* short_record; call_record at an entry */
	RECORD_RETURN,	   /* short_record, from a uretprobe */
	RECORD_COUNT,	   /* call_record: the entry of a counted function */
	RECORD_WINDOW,	   /* call_record: the entry of an estimated one */
	RECORD_SAMPLE,	   /* call_record: address is the user IP */
	RECORD_FAULT,	   /* call_record: a page fault begins; address is the user IP */
	RECORD_FAULT_SUM,  /* record: site is how many have had no records */
	RECORD_OUT,	   /* wait_record: scheduled out */
	RECORD_IN,	   /* record, or wake_record */
	RECORD_PRESENT,	   /* wait_record: how a thread was found before its first record */
	RECORD_WAIT_SUM,   /* sum_record: site is the cause */
	RECORD_SUMMED_OUT, /* wait_record: a wait has begun that will be in a sum */
	RECORD_SUMMED_IN,  /* record: it is over, and the sum has been sent */
	RECORD_FORK,	   /* life_record: a new thread or process; other is its parent thread */
	RECORD_CHILD,	   /* life_record: the thread forked a process that is not followed */
	RECORD_EXEC,	   /* life_record: other is the thread's id before the exec */
	RECORD_NAME,	   /* life_record: only gives the pid and comm */
	RECORD_MAP,	   /* life_record: code was mapped or unmapped */
	RECORD_EXIT,	   /* life_record */
	RECORD_REGISTERS,  /* registers_record: starts a copy of the stack */
	RECORD_PAGE,	   /* page_record: goes on with it */
	RECORD_UNREAD,	   /* unread_record: in the place of the pages */
	RECORD_PATCH,	   /* call_record: the word at sp in it was address, before a uretprobe */
	RECORD_KERNEL,	   /* kernel_record: site is how many addresses it has */
	RECORD_CANDIDATE,  /* life_record, of no target: it has a new program, name or cgroup */
	RECORD_ALARM,	   /* record, of no thread: it only wakes the collector */
	RECORD_WALKER,	   /* see walkers.h */
	RECORD_WALK_END,   /* walk_end_record */
};

enum record_flag {
	RECORD_AFTER_LOSS = 1 << 0, /* the thread's last record, or more, did not fit the ring */
	RECORD_HAS_STACK = 1 << 1,  /* the thread's latest copy of its stack belongs to this */
	RECORD_TAKEN = 1 << 2,	    /* RECORD_HIT: the cookie's condition holds */
	RECORD_WALKED = 1 << 3,	    /* RECORD_HIT: no stack, but the latest interpreted frames */
	RECORD_PICKED = 1 << 2,	    /* RECORD_OUT: by chance, so it has a weight */
	RECORD_OFF_CPU = 1 << 2,    /* RECORD_PRESENT */
	RECORD_FOUND = 1 << 3,	    /* wait_record: its stack came under FOUND_STACK_TID */
	RECORD_WOKEN = 1 << 2,	    /* RECORD_IN: it is a wake_record */
	RECORD_ENDS = 1 << 2,	    /* RECORD_FAULT: it is over */
	RECORD_HELD = 1 << 2,	 /* life_record: the thread will stop for the collector's tracer */
	RECORD_SPAWNED = 1 << 3, /* RECORD_FORK, RECORD_CHILD: it stays in the file that made it */
	RECORD_MOVED = 1 << 3,	 /* RECORD_CANDIDATE: to another cgroup */
	RECORD_ALONE = 1 << 3,	 /* RECORD_EXIT: the other threads go on */
};

/* A stack that is copied from outside has this tid, as its thread may be sending its own. */
#define FOUND_STACK_TID 0

struct record {
	__u64 time_ns;
	__u64 tid : 22; /* in the collector's PID namespace */
	__u64 kind : 5;
	__u64 flags : 4;
	__u64 function : 20;
	__u64 site : 13;
};

struct short_record {
	struct record head;
	__u64 sp;
};

struct call_record {
	struct record head;
	__u64 sp;
	__u64 address; /* at an entry, the return address */
};

#define WEIGHT_UNIT 256
#define LONG_WAIT_NS 20000000 /* if it is seen under way, it gets a stack */

struct wait_record {
	struct call_record call; /* address is the user IP */
	__u32 weight;		 /* how many further waits it stands for, in WEIGHT_UNITs */
	__u8 cause;		 /* enum wait_cause */
};

/* Of a thread's waits without records, so far. The counts wrap around. */
struct wait_sum {
	__u64 time_ns;
	__u32 count, padding;
};

#define SURPRISING_LENGTH 32 /* times the mean */

static inline int is_surprising(const struct wait_sum *sum, __u64 length_ns)
{
	return length_ns * sum->count > SURPRISING_LENGTH * sum->time_ns;
}

struct sum_record {
	struct record head;
	struct wait_sum sum;
};

#define WOKEN_BY_INTERRUPT (~0U)

struct wake_up {
	__u64 time_ns;
	__u32 tid; /* of the waker, or WOKEN_BY_INTERRUPT */
	__u32 padding;
	char comm[COMM_SIZE];
};

struct wake_record {
	struct record head;
	struct wake_up wake_up;
};

struct life_record {
	struct record head;
	__u32 pid;
	__u32 other;
	union {
		__u32 parent_pid; /* RECORD_FORK */
		__u64 inode;	  /* RECORD_EXEC and RECORD_MAP: of the new code, or 0 */
	};
	__u64 address; /* RECORD_FORK: of the call */
	char comm[COMM_SIZE];
};

struct registers_record {
	struct record head;
	__u64 registers[REGISTER_COUNT]; /* in DWARF's order */
	__u64 sp;			 /* as other records give it */
};

struct page_record {
	struct record head;
	__u64 address;
	__u8 bytes[STACK_PAGE_SIZE];
};

/* The collector is to read this stack itself. */
struct unread_record {
	struct record head;
	__u64 end;
	__u64 turns; /* that the thread has had on a core; 0 if the kernel does not count them */
	__u32 tid, padding;
};

#define MAX_KERNEL_FRAMES 64

struct kernel_record {
	struct record head;
	__s64 system_call;		    /* that it is in, or negative */
	__u64 addresses[MAX_KERNEL_FRAMES]; /* innermost first */
};

enum entry_kind {
	ENTRY_NONE,
	ENTRY_INSIDE,  /* in the function itself */
	ENTRY_AT_CALL, /* its record has the address of the call, not the return address */
	ENTRY_AT_JUMP,
};

/* What a BPF program knows about the probe that was hit. */
union cookie {
	struct {
		__u64 function : 20;
		__u64 site : 13;
		__u64 slot_words : 15; /* at an entry, how far above SP the return address is */
		__u64 condition : 4;   /* as insn.h gives it */
		__u64 is_conditional : 1;
		__u64 entry : 2; /* enum entry_kind */
		__u64 is_stepped : 1;
		__u64 is_pinned : 1;  /* its cost is not held to the budget */
		__u64 level : 2;      /* enum level */
		__u64 generation : 5; /* of its link */
	};
	__u64 value;
};

/* In an array that both sides map. */
struct function_state {
	/*
	 * Of the link that acts for it, or 0. A link can only close whole, so to drop one function
	 * the collector arms a new link for the others, and moves them over by setting this.
	 */
	__u32 generation;
	__u32 lost_hits;
	/* Not kept for a pinned function that is traced. */
	__u64 calls;
	__u64 cost_ns;
};

/* Where a file's code was mapped. */
struct code_place {
	__u64 address, inode, offset;
};

/* The process has been sent SIGSTOP, as this thread is putting a copy in the place of code. */
struct code_move {
	__u32 pid, tid;
	struct code_place place;
	__u64 size;
};

#define WAIT_PLACES 64
#define FAULTS_AFTER_HIT 4

/* Kept with each thread of a target. Having it is what makes a thread a target. */
struct thread_state {
	__u32 tid;
	__u32 pid;		/* 0 until the state is filled in, and once the thread has exited */
	__u32 code_pages;	/* of its process, when it last began to unmap */
	__u8 lost;		/* RECORD_AFTER_LOSS is due */
	__u8 needs_stack;	/* the collector does not know which frames it has */
	__u8 stack_request;	/* the last one that it has answered */
	__u8 is_located;	/* the collector has been told whether it runs */
	struct wake_up wake_up; /* its time is 0 once it has been sent */
	__u64 traced_sp;	/* at a traced hit since its last recorded wait, or 0 */
	__u64 fault_sp;		/* from which up a page fault has records; 0 before any hit */
	__u16 faults_left;	/* that have records whatever their stack pointers */
	__u16 is_in_sent_fault;
	__u32 skipped_faults;	/* that the collector has not been told of */
	struct code_place gone; /* the last that it has taken away; or its address is 0 */
	__u64 is_refilled;	/* it has mapped fresh memory there */
	__u64 walker_state;	/* where its interpreter keeps it, when that was last found */
	__u64 walk_ns;		/* what the last walk of those frames cost */
	/* The wait that it is in, if that has no record. */
	__u64 summed_since_ns; /* or 0 */
	__u16 cause;
	__u16 unsent_causes;   /* a bit for each of the sums that has grown */
	__u32 surprising_us;   /* in summed waits that were far longer than the others */
	__u64 has_mixed_waits; /* so its places are told apart by their nearest callers too */
	struct wait_sum sums[WAIT_CAUSE_COUNT];
	__u32 began_us[WAIT_PLACES]; /* its last wait at each, by a hash */
};

/* The hits between start_ns and end_ns are recorded. The BPF side ends it when it has cost enough.
 */
struct window_state {
	__u64 start_ns, end_ns;
	__u64 cost_ns, max_cost_ns;
	__u64 generation;
};

#define ALARM_SOUNDED (~0ULL) /* in alarm_ns, until the collector has answered */

#define MAX_SHARED_PROGRAMS 4
#define STACK_REQUEST_SLOTS 4096

/* One copy, mapped by both sides. */
struct shared_state {
	/* Set by the collector. */
	__u64 wake_bytes;	   /* wake it when this much waits in the ring */
	__u64 stack_interval_ns;   /* the mean time between copies of the stack at entries */
	__u64 wait_stack_gap_ns;   /* the same at waits */
	__u64 wait_stack_burst_ns; /* how far those may run ahead of that */
	__u64 alarm_ns;		   /* wake it when budgeted_ns reaches this */
	__u64 change_ns;	   /* when probes that may be hot began to change, or 0 */
	__u64 shared_inodes[MAX_SHARED_PROGRAMS]; /* that only targets are believed to map */
	__u32 emulated_ns, stepped_ns, uretprobe_ns;
	__u8 recording;
	__u8 wants_context; /* some functions are not traced, so only stacks show the path */
	__u8 sampling;
	__u8 wants_kernel_stacks;
	__u8 sums_only; /* counted functions send no records */
	__u8 follows_children;
	__u8 holding;	     /* its tracer is running */
	__u8 discovering;    /* other processes may become targets */
	__u8 is_attentive;   /* wake it for each new process, program and library */
	__u8 tells_switches; /* also those of summed waits, since a window needs them */
	__u8 has_go, has_walkers;
	__u8 mends_code;      /* it will answer a code_move */
	__u8 fills_all_cores; /* the targets do */
	/* By the low bits of a pid. When one changes, those threads send their stacks. */
	__u8 stack_requests[STACK_REQUEST_SLOTS];
	/* Set by the BPF programs. The collector clears the first three. */
	__u8 woken;
	__u8 has_moved_code;
	__u8 has_summed_waits;
	__u8 has_seen_stranger; /* a process that is no target, in a file of shared_inodes */
	__u8 has_early_stray;	/* a child that is not followed came before the recording */
	__u32 collector_tgid;
	__u64 collector_memory; /* which its helpers share */
	__u64 pid_level;
	__u64 crowded_ns; /* for which they have run in a target's place */
	__u64 hooks_ns;	  /* what the timed hooks have cost the targets */
	__u64 lost_records, lost_threads;
	__u64 next_stack_ns, next_wait_stack_ns;
	__u64 budgeted_ns; /* the cost of the probes that are always on, but for the pinned */
	__u64 passing_ns;  /* the cost of those on their way in or out, and of windows */
	struct window_state window;
};

_Static_assert(sizeof(struct record) == 16, "record layout");
_Static_assert(sizeof(struct call_record) == 32, "record layout");
_Static_assert(sizeof(struct life_record) == 56, "record layout");
_Static_assert(sizeof(union cookie) == 8, "cookie layout");
_Static_assert(sizeof(struct function_state) == 24, "function state layout");
_Static_assert(WAIT_CAUSE_COUNT <= 16, "a bit for each cause");
_Static_assert(sizeof(struct thread_state) == 400 + sizeof(struct wait_sum) * WAIT_CAUSE_COUNT,
	       "thread state layout");
