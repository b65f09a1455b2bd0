// The histogram of the time that single calls took, on a logarithmic axis.

const LEAST_BARS = 24;
const MOST_BARS = 72;
const AXIS_STEPS = 4;

/** @type {number[]} */
const bucketStarts = readData("buckets");

/** @param {number} ns */
function formatNs(ns) {
    return formatDuration(ns / 1000);
}

/** @param {number} bucket */
function bucketStart(bucket) {
    return bucketStarts[Math.min(bucket, bucketStarts.length - 1)];
}

/**
 * Joins buckets if their range is wide, and pads it if it is narrow.
 * @param {Latency[4]} buckets
 */
function barsOf(buckets) {
    const span = buckets[buckets.length - 1][0] - buckets[0][0] + 1;
    const step = Math.ceil(span / MOST_BARS), needed = Math.ceil(span / step);
    const length = AXIS_STEPS * Math.ceil(Math.max(needed, LEAST_BARS) / AXIS_STEPS);
    const first = Math.max(0, buckets[0][0] - step * Math.floor((length - needed) / 2));
    const bars = Array.from({length}, (_, i) =>
        ({start: bucketStart(first + i * step), end: bucketStart(first + (i + 1) * step), calls: 0}));
    for (const [bucket, calls] of buckets)
        bars[Math.floor((bucket - first) / step)].calls += calls;
    return bars;
}

/** @param {Latency | undefined} latency */
function latencyChart(latency) {
    if (!latency || !latency[0])
        return [element("p.dim", "Only whole calls of a function that was traced throughout are timed.")];
    const [calls, p50, p99, slowest, buckets] = latency;
    const bars = barsOf(buckets), tallest = Math.max(...bars.map(bar => bar.calls));
    const columns = bars.map(bar => {
        const filled = element("i");
        const title = `${formatNs(bar.start)} to ${formatNs(bar.end)}: ${formatCounted(bar.calls, "call")}`;
        filled.style.height = bar.calls ? `max(2px, ${formatShare(bar.calls, tallest)})` : "0";
        return withAttributes(element(bar.start > p99 ? "div.tail" : "div", filled), {title});
    });
    const ticks = bars.filter((_, i) => i % (bars.length / AXIS_STEPS) === 0).map(bar => bar.start);
    ticks.push(bars[bars.length - 1].end);
    return [
        element("p.quantiles", "p50 ", element("b", formatNs(p50)), " · p99 ", element("b", formatNs(p99)),
            " · slowest ", element("b", formatNs(slowest)), ` · of ${formatCounted(calls, "call")}`),
        element("div.histogram", ...columns),
        element("div.axis", ...ticks.map(ns => element("span", formatNs(ns)))),
    ];
}
