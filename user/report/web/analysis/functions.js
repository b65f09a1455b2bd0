// The columns of the function table.

/** @type {GridColumn<Paragraph>[]} */
const FUNCTION_COLUMNS = [
    {
        name: "name",
        title: "Function",
        key: ({sum}) => names[sum.id].name.toLowerCase(),
        cell: ({sum}) => [
            withAttributes(element("span.code", names[sum.id].name), {title: names[sum.id].name}),
            element("span.dim", `  ${names[sum.id].object}`),
        ],
    },
    {name: "cnt", title: "CNT", key: ({sum}) => sum.cnt, cell: ({sum}) => FIGURES.cnt(sum)},
    {name: "acc", title: "ACC ms", key: ({sum}) => sum.acc, cell: ({sum}) => FIGURES.acc(sum)},
    {name: "own", title: "OWN ms", key: ({sum}) => sum.own, cell: ({sum}) => FIGURES.own(sum)},
    {
        name: "p99",
        title: "p99",
        key: ({latency}) => latency ? latency[2] : -1,
        cell: ({latency}) => latency ? [formatNs(latency[2])] : [],
    },
];

/**
 * The function to show until the reader chooses one.
 * @param {Section} section
 */
function hottestOf(section) {
    let hottest;
    for (const paragraph of section.paragraphs.values()) {
        if (!hottest || paragraph.sum.own > hottest.sum.own)
            hottest = paragraph;
    }
    return hottest;
}
