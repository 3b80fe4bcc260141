// Pan and zoom by mouse, touch and keyboard.

const KEY_STEP_PX = 80;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/** `map` has `canvas`, `pan(x, y)`, `zoom(factor, x, y)` and `reframe()`, all in pixels. */
export function addGestures(map) {
  const { canvas } = map;
  const pointers = new Map();
  const on = (type, listener) => canvas.addEventListener(type, listener, { passive: false });

  on("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  });
  on("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
    const last = pointers.get(pointerId);
    if (!last) return;
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    pointers.set(pointerId, [x, y]);
    map.pan((x - last[0]) / pointers.size, (y - last[1]) / pointers.size);
    if (other) {
      const spread = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
      map.zoom(spread([x, y]) / spread(last), (x + other[0]) / 2, (y + other[1]) / 2);
    }
  });
  on("lostpointercapture", (event) => pointers.delete(event.pointerId));
  on("dblclick", (event) => map.zoom(2, event.offsetX, event.offsetY));
  on("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // a pinch sets ctrlKey
    map.zoom(2 ** (-Math.max(-200, Math.min(200, pixels)) / 250), event.offsetX, event.offsetY);
  });
  on("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in PANS) map.pan(...PANS[event.key].map((side) => side * KEY_STEP_PX));
    else if (event.key in ZOOMS) map.zoom(ZOOMS[event.key]);
    else if (event.key === "0") map.reframe();
    else return;
    event.preventDefault();
  });
}
