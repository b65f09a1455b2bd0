// A zoomable flame graph of any tree, root at the top. Only the frames in sight are elements.

const FLAME_ROW = 20;
const FLAME_LEAST_WIDTH = 1.5;
const FLAME_LEAST_LABELLED = 24;

/**
 * @template Item
 * @typedef {object} FlameSource
 * @property {(node: Item) => Item[]} children
 * @property {(node: Item) => number} weight with that of its children
 * @property {(node: Item) => string} label
 * @property {(node: Item) => string} colour for CSS
 * @property {(node: Item) => Content[]} tooltip
 * @property {(node: Item) => string} emphasis a class: "chosen", "faded" or ""
 * @property {(node: Item) => void} choose
 */

/**
 * @template Item
 * @typedef {{path: FlamePath<Item> | null, node: Item}} FlamePath a node and its ancestors
 */

/**
 * @template Item
 * @typedef {FlamePath<Item> & {depth: number, left: number, width: number}} FlameFrame
 */

/** @template Item */
class FlameGraph {
    /**
     * @param {HTMLElement} scroller
     * @param {FlameSource<Item>} source
     */
    constructor(scroller, source) {
        this.scroller = scroller;
        this.source = source;
        this.sheet = element("div.flame-sheet");
        this.tooltip = withAttributes(element("div.tooltip"), {role: "status", hidden: ""});
        /** @type {Item[]} from the root to the node that fills the width */
        this.zoom = [];
        /** @type {FlameFrame<Item>[][]} */
        this.rows = [];
        /** @type {Map<EventTarget | null, FlameFrame<Item>>} */
        this.drawn = new Map();
        /** @type {FlameFrame<Item> | undefined} the keyboard's */
        this.cursor = undefined;

        scroller.append(this.sheet);
        scroller.after(this.tooltip);
        scroller.addEventListener("scroll", () => this.draw());
        scroller.addEventListener("click", event => this.open(this.drawn.get(event.target)));
        scroller.addEventListener("keydown", event => this.press(event));
        scroller.addEventListener("mousemove", event =>
            this.explain(this.drawn.get(event.target), event.clientX, event.clientY));
        for (const leaving of ["mouseleave", "blur"])
            scroller.addEventListener(leaving, () => this.explain(undefined, 0, 0));
        addEventListener("resize", () => this.layOut());
    }

    /**
     * Keeps as much of the zoom as is in this tree, and still has weight.
     * @param {Item} root
     */
    show(root) {
        const kept = this.zoom.filter(node => this.source.weight(node) > 0);
        this.zoom = kept[0] === root ? kept : [root];
        this.layOut();
    }

    zoomOut() {
        this.zoom.length = 1;
        this.scroller.scrollTop = 0;
        this.layOut();
    }

    layOut() {
        const whole = this.source.weight(this.zoom[this.zoom.length - 1]);
        /** @type {FlameFrame<Item> | null} */
        let path = null;
        this.rows = this.zoom.map((node, depth) => {
            path = {path, node, depth, left: 0, width: 1};
            return [path];
        });
        this.cursor = this.rows[this.rows.length - 1][0];
        for (let row = [this.cursor]; row.length && whole;) {
            row = row.flatMap(frame => this.framesBelow(frame, whole));
            if (row.length)
                this.rows.push(row);
        }
        this.sheet.style.height = `${this.rows.length * FLAME_ROW}px`;
        this.tooltip.hidden = true;
        this.draw();
    }

    /**
     * @param {FlameFrame<Item>} parent
     * @param {number} whole
     */
    framesBelow(parent, whole) {
        const {children, weight} = this.source;
        const least = whole * FLAME_LEAST_WIDTH / innerWidth;
        const wide = children(parent.node).filter(node => weight(node) >= least);
        let next = parent.left;
        return wide.sort((a, b) => weight(b) - weight(a)).map(node => {
            const left = next, width = weight(node) / whole;
            next += width;
            return {path: parent, node, depth: parent.depth + 1, left, width};
        });
    }

    draw() {
        const {scrollTop, clientHeight, clientWidth} = this.scroller;
        const first = Math.floor(scrollTop / FLAME_ROW);
        const frames = this.rows.slice(first, first + clientHeight / FLAME_ROW + 2).flat();
        const fragment = document.createDocumentFragment();
        this.drawn.clear();
        for (const frame of frames)
            this.drawn.set(fragment.appendChild(this.boxOf(frame, clientWidth)), frame);
        this.sheet.replaceChildren(fragment);
    }

    /**
     * @param {FlameFrame<Item>} frame
     * @param {number} pixels of the whole width
     */
    boxOf(frame, pixels) {
        const labelled = frame.width * pixels >= FLAME_LEAST_LABELLED;
        const box = element("div", labelled ? this.source.label(frame.node) : "");
        box.className = `frame ${this.source.emphasis(frame.node)}`;
        box.classList.toggle("ancestor", frame.depth < this.zoom.length - 1);
        box.classList.toggle("cursor", frame === this.cursor);
        Object.assign(box.style, {
            top: `${frame.depth * FLAME_ROW}px`,
            left: `${100 * frame.left}%`,
            width: `calc(${100 * frame.width}% - 1px)`,
            backgroundColor: this.source.colour(frame.node),
        });
        return box;
    }

    /** @param {FlameFrame<Item> | undefined} frame */
    open(frame) {
        if (!frame)
            return;
        this.zoom = [];
        for (let step = /** @type {FlamePath<Item> | null} */ (frame); step; step = step.path)
            this.zoom.push(step.node);
        this.zoom.reverse();
        this.layOut();
        this.source.choose(frame.node);
    }

    /**
     * @param {FlameFrame<Item> | undefined} frame
     * @param {number} x
     * @param {number} y
     */
    explain(frame, x, y) {
        const tooltip = this.tooltip, gap = 14;
        tooltip.hidden = !frame;
        if (!frame)
            return;
        tooltip.replaceChildren(...this.source.tooltip(frame.node));
        const fitsBelow = y + gap + tooltip.offsetHeight < innerHeight;
        const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - gap;
        tooltip.style.left = `${Math.max(0, Math.min(x + gap, rightmost))}px`;
        tooltip.style.top = `${fitsBelow ? y + gap : y - gap - tooltip.offsetHeight}px`;
    }

    /** @param {FlameFrame<Item> | undefined} frame */
    moveTo(frame) {
        if (!frame)
            return;
        const top = frame.depth * FLAME_ROW;
        this.cursor = frame;
        scrollToShow(this.scroller, top, top + FLAME_ROW);
        this.draw();
        const sheet = this.sheet.getBoundingClientRect();
        this.explain(frame, sheet.left + frame.left * sheet.width, sheet.top + top + FLAME_ROW / 2);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const cursor = this.cursor;
        if (!cursor || isBrowserShortcut(event))
            return;
        /** @param {number} step */
        const row = step => this.rows[cursor.depth + step] || [];
        const place = row(0).indexOf(cursor);
        /** @type {Record<string, () => void>} */
        const actions = {
            ArrowLeft: () => this.moveTo(row(0)[place - 1]),
            ArrowRight: () => this.moveTo(row(0)[place + 1]),
            ArrowUp: () => this.moveTo(row(-1).find(frame => frame === cursor.path)),
            ArrowDown: () => this.moveTo(row(1).find(frame => frame.path === cursor)),
            Enter: () => this.open(cursor),
            Escape: () => this.zoomOut(),
        };
        if (event.key in actions) {
            event.preventDefault();
            actions[event.key]();
        }
    }
}
