#include "profile/histogram.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

uint64_t histogram_bucket_start_ns(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> HISTOGRAM_STEP_BITS, 1) - 1;

	if (bucket >= HISTOGRAM_BUCKETS)
		return UINT64_MAX;
	return (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << (shift + HISTOGRAM_UNIT_BITS);
}

void histogram_cover(struct histogram *histogram, uint32_t first, uint32_t last)
{
	CLEANUP(freep) uint64_t *old = histogram->counts;

	if (old) {
		first = MIN(first, histogram->first);
		last = MAX(last, histogram->first + histogram->size - 1);
	}
	histogram->counts = xcalloc(last - first + 1, sizeof(*old));
	if (old)
		memcpy(histogram->counts + (histogram->first - first), old,
		       histogram->size * sizeof(*old));
	histogram->first = first;
	histogram->size = last - first + 1;
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	if (!part->size)
		return;
	if (part->first < sum->first || part->first + part->size > sum->first + sum->size)
		histogram_cover(sum, part->first, part->first + part->size - 1);
	for (uint32_t i = 0; i < part->size; i++) {
		uint64_t *count = &sum->counts[part->first + i - sum->first];

		*count = saturating_add(*count, part->counts[i]);
	}
	sum->slowest_ns = MAX(sum->slowest_ns, part->slowest_ns);
}

uint64_t histogram_total(const struct histogram *histogram)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < histogram->size; i++)
		total = saturating_add(total, histogram->counts[i]);
	return total;
}

uint64_t histogram_quantile_ns(const struct histogram *histogram, double quantile)
{
	double total = (double)histogram_total(histogram), rank = ceil(quantile * total), seen = 0;

	for (uint32_t i = 0; rank < total && i < histogram->size; i++) {
		uint32_t bucket = histogram->first + i;

		seen += (double)histogram->counts[i];
		if (seen >= rank)
			return MIN(histogram_bucket_start_ns(bucket) / 2 +
					   histogram_bucket_start_ns(bucket + 1) / 2,
				   histogram->slowest_ns);
	}
	return histogram->slowest_ns;
}

void histogram_done(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){ 0 };
}
