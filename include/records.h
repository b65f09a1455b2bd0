/* What the BPF programs and the collector share: ring buffer records, cookies and settings. */
#pragma once

#include <linux/types.h>

#define STACK_PAGE_SIZE 4096
#define MAX_STACK_PAGES 32
#define MAX_PROBES (1 << 24)
#define COMM_SIZE 16
#define USER_REGISTER_COUNT 17

enum record_kind {
	RECORD_HIT,	  /* short_record; call_record at an entry */
	RECORD_RETURN,	  /* short_record, from a uretprobe */
	RECORD_OUT,	  /* call_record: scheduled out; address is the user IP */
	RECORD_IN,	  /* record */
	RECORD_PRESENT,	  /* call_record: a thread that was there at the start */
	RECORD_FORK,	  /* life_record: a new thread; other is its parent */
	RECORD_CHILD,	  /* life_record: the thread forked a process */
	RECORD_EXEC,	  /* life_record: other is the thread's id before the exec */
	RECORD_NAME,	  /* life_record: only gives the pid and comm */
	RECORD_EXIT,	  /* life_record */
	RECORD_REGISTERS, /* registers_record: starts a copy of the stack */
	RECORD_PAGE,	  /* page_record: goes on with it */
	RECORD_PATCH,	  /* call_record: the word at sp in it was address, before a uretprobe */
};

enum record_flag {
	RECORD_AFTER_LOSS = 1 << 0, /* the thread's last record, or more, did not fit the ring */
	RECORD_HAS_STACK = 1 << 1,  /* the thread's latest copy of its stack belongs to this */
	RECORD_TAKEN = 1 << 2,	    /* RECORD_HIT: the cookie's condition holds */
	RECORD_PREEMPTED = 1 << 2,  /* RECORD_OUT and RECORD_PRESENT: it could go on running */
	RECORD_OFF_CPU = 1 << 3,    /* RECORD_PRESENT */
};

struct record {
	__u64 time_ns;
	__u32 tid; /* in the collector's PID namespace */
	__u32 probe : 24;
	__u32 kind : 4;
	__u32 flags : 4;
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

struct life_record {
	struct record head;
	__u32 pid;
	__u32 other;
	char comm[COMM_SIZE];
};

struct registers_record {
	struct record head;
	__u64 registers[USER_REGISTER_COUNT]; /* in DWARF's order */
};

struct page_record {
	struct record head;
	__u64 address;
	__u8 bytes[STACK_PAGE_SIZE];
};

#define COOKIE_MAX_SLOT_OFFSET ((1 << 24) - 1)

/* What a BPF program knows about the probe that was hit. */
union cookie {
	struct {
		__u64 probe : 24;
		__u64 slot_offset : 24; /* at an entry, the return address is at SP + this */
		__u64 condition : 4;	/* an x86 condition code */
		__u64 is_conditional : 1;
		__u64 is_entry : 1;
	};
	__u64 value;
};

/* Kept with each thread of a target. Having it is what makes a thread a target. */
struct thread_state {
	__u32 tid, pid;
	__u8 lost;	  /* RECORD_AFTER_LOSS is due */
	__u8 needs_stack; /* the collector does not know which frames it has */
	__u16 padding;
};

/* One copy, mapped by both sides. */
struct shared_state {
	/* Set by the collector. */
	__u64 wake_bytes;	 /* wake it when this much waits in the ring */
	__u64 stack_interval_ns; /* the mean time between optional stack copies */
	__u32 recording;
	__u32 wants_context; /* some functions have no probes, so only stacks show the path */
	/* Set by the BPF programs. */
	__u32 woken; /* the collector clears it */
	__u32 pid_level;
	__u64 lost_records;
	__u64 lost_unattributed; /* lost hits that the map of losses had no room for */
	__u64 next_stack_ns;
};

_Static_assert(sizeof(struct record) == 16, "record layout");
_Static_assert(sizeof(struct call_record) == 32, "record layout");
_Static_assert(sizeof(struct life_record) == 40, "record layout");
_Static_assert(sizeof(union cookie) == 8, "cookie layout");
_Static_assert(sizeof(struct thread_state) == 12, "thread state layout");
