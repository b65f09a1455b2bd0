// Ties the parts together. The view, the time and the function are in the address, so Back works.

/** @typedef {{view: View, time: string, id: number | undefined}} Place */

const TIME_NAMES = new Map([["cpu", "CPU time"], ["wait", "waiting"], ["both", "time"]]);

/** @returns {Place} */
function readPlace() {
    const query = new URLSearchParams(location.hash.slice(1));
    const section = Number(query.get("view")), time = query.get("time") || "";
    const id = Number(query.get("function") || NaN);
    return {
        view: [views.all, ...views.programs, ...views.threads].find(view => view.section === section) ||
            views.all,
        time: TIME_NAMES.has(time) ? time : capture.time,
        id: names[id] ? id : undefined,
    };
}

/** @param {Place} place */
function addressOfPlace({view, time, id}) {
    return `#view=${view.section}&time=${time}${id === undefined ? "" : `&function=${id}`}`;
}

class AnalysisPage {
    constructor() {
        this.place = readPlace();
        this.section = readSection(this.place.view);
        this.paths = readPaths(this.place.view);
        /** @type {string[]} */
        this.words = [];
        this.search = /** @type {HTMLInputElement} */ (byId("search"));
        this.select = /** @type {HTMLSelectElement} */ (byId("view"));
        this.timeButtons = Array.from(byId("times").querySelectorAll("button"));
        this.grid = new Grid(byId("functions"), FUNCTION_COLUMNS, capture.sort,
            (paragraph, inPassing) => this.go({id: paragraph.sum.id}, inPassing));
        this.flame = new FlameGraph(byId("flame"), this.flameSource());
    }

    /** @returns {FlameSource<Path>} */
    flameSource() {
        return {
            children: path => Array.from(path.children.values()),
            weight: path => pathWeight(path, this.place.time),
            label: pathLabel,
            colour: pathColour,
            tooltip: path => pathTooltip(path, this.paths.root, this.section),
            emphasis: path => {
                if (this.words.length && !(path.kind === "f" && isFound(path.id, this.words)))
                    return "faded";
                return path.kind === "f" && path.id === this.place.id ? "chosen" : "";
            },
            choose: path => {
                if (path.kind === "f" || path.kind === "w")
                    this.go({id: path.kind === "f" ? path.id : SUSPEND_FUNCTION});
            },
        };
    }

    start() {
        setUpTheme(byId("theme"));
        showCapture();
        offerViews(this.select);
        this.showView();
        this.showTime();
        this.showFunction();

        addEventListener("hashchange", () => this.arrive(readPlace()));
        addEventListener("keydown", event => this.press(event));
        byId("zoom-out").addEventListener("click", () => this.flame.zoomOut());
        this.search.addEventListener("input", () => this.find());
        this.select.addEventListener("change", () => this.go({
            view: [...views.programs, ...views.threads].find(view =>
                view.section && view.section === Number(this.select.value)) || views.all,
        }));
        for (const button of this.timeButtons)
            button.addEventListener("click", () => this.go({time: button.value}));
    }

    /**
     * @param {Partial<Place>} change
     * @param {boolean} inPassing whether to leave no step in the history
     */
    go(change, inPassing = false) {
        const place = {...this.place, ...change};
        if (inPassing)
            location.replace(addressOfPlace(place));
        else
            location.assign(addressOfPlace(place));
        this.arrive(place);
    }

    /** @param {Place} place */
    arrive(place) {
        const before = this.place, newView = place.view !== before.view;
        if (addressOfPlace(place) === addressOfPlace(before))
            return;
        this.place = place;
        if (newView) {
            this.section = readSection(place.view);
            this.paths = readPaths(place.view);
            this.showView();
        }
        if (newView || place.time !== before.time)
            this.showTime();
        this.showFunction();
    }

    showView() {
        const {omitted} = this.section;
        this.select.value = String(this.place.view.section);
        showTotals(this.place.view);
        fitColumns(byId("functions"), this.section);
        showWaits(this.place.view, this.section);
        say(byId("functions-notice"), omitted
            ? `Left out: the ${formatCounted(omitted, "function")} with the least ` +
                `${capture.sort.toUpperCase()}. --focus brings any back.`
            : "");
        this.showTable();
    }

    showTable() {
        const all = Array.from(this.section.paragraphs.values());
        const found = all.filter(paragraph => isFound(paragraph.sum.id, this.words));
        say(byId("function-count"),
            (this.words.length ? `${formatCount(found.length)} of ` : "") + formatCount(all.length));
        this.grid.show(found);
    }

    showTime() {
        const {time} = this.place, {root, isFolded} = this.paths;
        let notice = isFolded ? "The lightest paths are folded into “(other)”. The table's figures are whole." : "";
        if (!pathWeight(root, time))
            notice = `There is no ${TIME_NAMES.get(time)} to show.`;
        for (const button of this.timeButtons)
            button.setAttribute("aria-pressed", String(button.value === time));
        say(byId("flame-notice"), notice);
        showPrograms(view => addressOfPlace({view, time, id: undefined}));
        this.flame.show(root);
    }

    showFunction() {
        const {paragraphs} = this.section, detail = byId("detail");
        const hottest = this.place.id === undefined && hottestOf(this.section);
        const id = hottest ? hottest.sum.id : this.place.id;
        /** @type {Linker} */
        const link = other => paragraphs.has(other)
            ? withAttributes(element("a", names[other].name), {href: addressOfPlace({...this.place, id: other})})
            : names[other].name;
        // The link that was followed is about to go, and would take the keyboard's place with it.
        if (detail.contains(document.activeElement))
            detail.focus({preventScroll: true});
        detail.replaceChildren(...detailOf(id, this.section, link));
        detail.scrollTop = 0;
        this.grid.mark(this.place.id === undefined ? undefined : paragraphs.get(this.place.id));
        this.flame.draw();
    }

    find() {
        this.words = this.search.value.toLowerCase().split(" ").filter(Boolean);
        this.showTable();
        this.flame.draw();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const enterTable = () => {
            byId("functions").focus();
            if (this.grid.items.length)
                this.go({id: this.grid.items[0].sum.id});
        };
        /** @type {Record<string, () => void>} */
        const actions = event.target === this.search ? {Enter: enterTable, ArrowDown: enterTable} : {
            "/": () => this.search.focus(),
            "c": () => this.go({time: "cpu"}),
            "w": () => this.go({time: "wait"}),
            "b": () => this.go({time: "both"}),
            "g": () => byId("flame").focus(),
            "f": () => byId("functions").focus(),
            "Escape": () => this.flame.zoomOut(),
        };
        if (event.key in actions && event.target !== this.select && !isBrowserShortcut(event)) {
            event.preventDefault();
            actions[event.key]();
        }
    }
}

new AnalysisPage().start();
