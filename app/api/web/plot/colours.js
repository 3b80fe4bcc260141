// The stylesheet's colours, for canvases.

const style = getComputedStyle(document.documentElement);

export const scheme = matchMedia("(prefers-color-scheme: dark)");

/** "#rrggbb" for a name such as "real". */
export const colour = (name) => style.getPropertyValue(`--${name}`).trim();

export const font = (weight = 400) => `${weight} 11px ${style.fontFamily}`;
