// Light or dark: the system's choice, until the reader makes one.

/** @param {HTMLElement} button */
function setUpTheme(button) {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const classes = document.documentElement.classList;
    /** @param {boolean} dark */
    const apply = dark => {
        classes.toggle("dark", dark);
        button.textContent = dark ? "Light" : "Dark";
    };
    system.addEventListener("change", () => apply(system.matches));
    button.addEventListener("click", () => apply(!classes.contains("dark")));
    apply(system.matches);
}
