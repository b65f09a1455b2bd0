#include "trace/event_codec.h"

#define HEAD_KIND 0x3f
#define HEAD_NEW_THREAD 0x40
#define HEAD_HAS_OTHER 0x80

_Static_assert(EVENT_KIND_COUNT <= HEAD_KIND + 1, "a kind must fit in the head");

static void put_thread(struct event_encoder *encoder, uint32_t tid)
{
	byte_array *column = &encoder->columns[COLUMN_THREADS];

	encoder->slot = idmap_get(&encoder->slot_ids, tid);
	if (encoder->slot != NO_ID) {
		wire_put(column, encoder->slot);
		return;
	}
	encoder->slot = encoder->slots.count;
	idmap_set(&encoder->slot_ids, tid, encoder->slot);
	ARRAY_PUSH(encoder->slots, (struct thread_slot){ .tid = tid });
	wire_put(column, encoder->slot);
	wire_put(column, tid);
}

void event_encoder_add(struct event_encoder *encoder, const struct event *event)
{
	byte_array *columns = encoder->columns;
	struct thread_slot *slot;
	uint8_t head = event->kind;

	if (!encoder->slots.count || encoder->slots.items[encoder->slot].tid != event->tid) {
		head |= HEAD_NEW_THREAD;
		put_thread(encoder, event->tid);
	}
	if (event->other) {
		head |= HEAD_HAS_OTHER;
		wire_put(&columns[COLUMN_OTHERS], event->other);
	}
	slot = &encoder->slots.items[encoder->slot];
	ARRAY_PUSH(columns[COLUMN_HEADS], head);
	wire_put(&columns[COLUMN_TIMES], event->time_ns - slot->time_ns);
	wire_put(&columns[COLUMN_ARGS], event->arg);
	wire_put(&columns[COLUMN_PROBES], event->probe_ns);
	slot->time_ns = event->time_ns;
}

void event_encoder_take(struct event_encoder *encoder, byte_array *out)
{
	if (!event_encoder_count(encoder))
		return;
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		wire_put(out, encoder->columns[i].count);
		wire_put_bytes(out, encoder->columns[i].items, encoder->columns[i].count);
		encoder->columns[i].count = 0;
	}
	encoder->slots.count = 0;
	idmap_clear(&encoder->slot_ids);
}

void event_encoder_done(struct event_encoder *encoder)
{
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		ARRAY_FREE(encoder->columns[i]);
	ARRAY_FREE(encoder->slots);
	idmap_clear(&encoder->slot_ids);
}

bool event_decoder_start(struct event_decoder *decoder, struct wire *content)
{
	const struct wire *heads = &decoder->columns[COLUMN_HEADS];

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		decoder->columns[i] = wire_get_bytes(content, wire_get(content));
	decoder->slots.count = 0;
	return !content->failed && !wire_has_more(content) && wire_has_more(heads) &&
	       heads->end - heads->next <= BLOCK_MAX_EVENTS && *heads->next & HEAD_NEW_THREAD;
}

static void get_thread(struct event_decoder *decoder)
{
	struct wire *column = &decoder->columns[COLUMN_THREADS];

	decoder->slot = wire_get_below(column, decoder->slots.count + 1);
	if (decoder->slot == decoder->slots.count)
		ARRAY_PUSH(decoder->slots, (struct thread_slot){ .tid = wire_get_u32(column) });
}

/* No column may run out before the heads do, nor outlast them. */
static bool columns_agree(const struct wire *columns, bool at_end)
{
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		if (columns[i].failed || (at_end && wire_has_more(&columns[i])))
			return false;
	}
	return true;
}

ssize_t event_decoder_next(struct event_decoder *decoder, size_t function_count,
			   struct event *restrict events, size_t capacity)
{
	struct wire *columns = decoder->columns;
	const uint8_t *heads = columns[COLUMN_HEADS].next;
	size_t count = MIN(capacity, (size_t)(columns[COLUMN_HEADS].end - heads));

	for (size_t i = 0; i < count; i++) {
		struct event *event = &events[i];
		struct thread_slot *slot;

		if (heads[i] & HEAD_NEW_THREAD)
			get_thread(decoder);
		slot = &decoder->slots.items[decoder->slot];
		slot->time_ns += wire_get(&columns[COLUMN_TIMES]);
		event->time_ns = slot->time_ns;
		event->tid = slot->tid;
		event->kind = heads[i] & HEAD_KIND;
		event->arg = wire_get_u32(&columns[COLUMN_ARGS]);
		event->probe_ns = wire_get_u32(&columns[COLUMN_PROBES]);
		event->other =
			heads[i] & HEAD_HAS_OTHER ? wire_get_u32(&columns[COLUMN_OTHERS]) : 0;
		if (!event_is_valid(event, function_count))
			return -1;
	}
	columns[COLUMN_HEADS].next += count;
	return columns_agree(columns, !count) ? (ssize_t)count : -1;
}

void event_decoder_done(struct event_decoder *decoder)
{
	ARRAY_FREE(decoder->slots);
}
