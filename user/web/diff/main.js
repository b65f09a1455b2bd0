// Ties the graph and the table together.

/**
 * @param {About} about
 * @param {number} listed
 */
function showAbout({files, per, worst, counts, notes}, listed) {
    const [same, changed, added, vanished, unknown] = counts;
    const differing = changed + added + vanished + unknown;
    document.title = byId("files").textContent = files.map(printable).join(" → ");
    byId("summary").textContent = `Functions: ${changed} changed, ${added} new, ${vanished} vanished, ` +
        `${same} the same, ${unknown} not comparable.` + (per ? ` Figures are per call of ${printable(per)}.` : "");
    say(byId("notes"), (worst ? [`Over the limit: ${printable(worst)}`, ...notes] : notes).join("\n"));
    byId("function-count").textContent = !differing ? "no change beyond the error"
        : listed < differing ? `the first ${listed} of ${differing} that are not the same` : "that are not the same";
}

/** @param {Path} path */
function explainPath(path) {
    const lines = [
        element("div.code", printable(path.name), " ", element("span.dim", printable(path.object))),
        element("div", "Time: ", describeChange(path, "acc")),
    ];
    if (path.cnt[0] !== "not_comparable")
        lines.push(element("div", "Calls: ", describeChange(path, "cnt")));
    if (path.acc[0] === "not_comparable")
        lines.push(element("div.dim", printable(path.reason)));
    return lines;
}

/** @returns {GridColumn<Row>[]} */
function functionColumns() {
    /** @type {Column[]} */
    const figures = ["cnt", "own", "acc"];
    return [
        {
            name: "name", title: "Function", key: row => row.name,
            cell: row => [element("span.code", printable(row.name)), " ", element("span.dim", printable(row.object))],
        },
        {
            name: "weight", title: "Change", key: row => row.weight,
            cell: row => [withAttributes(element("span", row.status.replace("_", " ")), {title: row.reason})],
        },
        ...figures.map(column => ({
            name: column, title: column.toUpperCase(),
            key: (/** @type {Row} */ row) => Math.abs(realAmount(row[column])),
            cell: (/** @type {Row} */ row) => [describeChange(row, column)],
        })),
    ];
}

function start() {
    const root = readPaths();
    /** @type {Row[]} */
    const functions = readData("functions");
    const buttons = Array.from(byId("widths").querySelectorAll("button"));
    let widths = "both";
    /** @type {Row | undefined} */
    let chosen;
    /** @param {Row} row */
    const isChosen = row => Boolean(chosen && chosen.name === row.name && chosen.object === row.object);
    /** @param {Row} row */
    const choose = row => {
        chosen = row;
        grid.mark(functions.find(isChosen));
        flame.draw();
    };
    const grid = new Grid(byId("functions"), functionColumns(), "weight", choose);
    const flame = new FlameGraph(byId("flame"), /** @type {FlameSource<Path>} */ ({
        children: path => path.children,
        weight: ({acc}) => (widths === "new" ? 0 : acc[1]) + (widths === "old" ? 0 : acc[2]),
        label: path => `${printable(path.name)} ${growthOf(path, "acc")}`.trimEnd(),
        colour: colourOf,
        tooltip: explainPath,
        emphasis: path => isChosen(path) ? "chosen" : "",
        choose,
    }));
    /** @param {string} choice */
    const showWidths = choice => {
        widths = choice;
        for (const button of buttons)
            button.setAttribute("aria-pressed", String(button.value === choice));
        flame.show(root);
    };

    setUpTheme(byId("theme"));
    showAbout(readData("about"), functions.length);
    for (const button of buttons)
        button.addEventListener("click", () => showWidths(button.value));
    byId("zoom-out").addEventListener("click", () => flame.zoomOut());
    showWidths(widths);
    grid.show(functions);
}

start();
