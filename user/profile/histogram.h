/* histogram: durations in buckets, eight to each doubling. It holds only the range that it needs.
 */
#pragma once

#include "base/macros.h"

#define HISTOGRAM_UNIT_BITS 5 /* the narrowest buckets are 32 ns wide */
#define HISTOGRAM_STEP_BITS 3
#define HISTOGRAM_BUCKETS                                                                          \
	((64 - HISTOGRAM_UNIT_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

/* All zeros is an empty one. */
struct histogram {
	uint64_t *counts; /* from bucket `first` on */
	uint32_t first, size;
	uint64_t slowest_ns;
};

static inline uint32_t histogram_bucket(uint64_t time_ns)
{
	uint64_t units = time_ns >> HISTOGRAM_UNIT_BITS;
	uint32_t shift =
		63 - __builtin_clzll(units | 1U << HISTOGRAM_STEP_BITS) - HISTOGRAM_STEP_BITS;

	return (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(units >> shift);
}

/* The least duration in @bucket, and so the end of the one before. */
uint64_t histogram_bucket_start_ns(uint32_t bucket);

/* Makes room for the buckets from @first to @last. */
void histogram_cover(struct histogram *histogram, uint32_t first, uint32_t last);

/* Returns how many buckets it grew by. */
static inline uint32_t histogram_add(struct histogram *histogram, uint64_t time_ns)
{
	uint32_t bucket = histogram_bucket(time_ns), size = histogram->size, growth = 0;

	if (bucket - histogram->first >= size) {
		histogram_cover(histogram, bucket, bucket);
		growth = histogram->size - size;
	}
	histogram->counts[bucket - histogram->first]++;
	histogram->slowest_ns = MAX(histogram->slowest_ns, time_ns);
	return growth;
}

void histogram_merge(struct histogram *sum, const struct histogram *part);
uint64_t histogram_total(const struct histogram *histogram);

/* The middle of the bucket that holds that rank, and so within 6% or 16 ns. 0 if it is empty. */
uint64_t histogram_quantile_ns(const struct histogram *histogram, double quantile);
void histogram_done(struct histogram *histogram);
