// Counts how many lines cross each pixel, and shades by that count. It runs off the page's thread and
// needs no GPU, so ten thousand tracks cost the page one image a frame.

const FULL = 16; // what one line adds to a pixel that it covers
const SHORTEST_PX = 4; // shorter steps are joined: each change of axis may leave a pixel out
const layers = new Map(); // id -> {lines, counts, counted, frame}

onmessage = async ({ data: { ids, updates, view, width, height, pixelRatio } }) => {
  for (const id of layers.keys()) if (!ids.includes(id)) layers.delete(id);
  const frame = JSON.stringify([view, width, height]);
  const images = [];
  for (const { id, lines, rgb, opacity } of updates) {
    if (!layers.has(id)) layers.set(id, { lines: [] });
    const layer = layers.get(id);
    layer.lines.push(...lines);
    if (layer.frame !== frame)
      Object.assign(layer, { frame, counts: new Uint32Array(width * height), counted: 0 });
    while (layer.counted < layer.lines.length)
      count(layer.lines[layer.counted++], view, layer.counts, width, height);
    images.push(await createImageBitmap(shaded(layer, rgb, opacity, width, height, pixelRatio)));
  }
  postMessage(images, images);
};

function count(line, { left, top, scaleX, scaleY }, counts, width, height) {
  if (!line) return;
  let x0 = (line[0] - left) * scaleX - 0.5;
  let y0 = (line[1] - top) * scaleY - 0.5;
  for (let i = 2; i < line.length; i += 2) {
    const x1 = (line[i] - left) * scaleX - 0.5;
    const y1 = (line[i + 1] - top) * scaleY - 0.5;
    const across = Math.abs(x1 - x0);
    const down = Math.abs(y1 - y0);
    if (across + down < SHORTEST_PX && i + 2 < line.length) continue;
    if (across >= down) segment(counts, x0, y0, x1, y1, width, height, 1, width);
    else segment(counts, y0, x0, y1, x1, height, width, width, 1);
    x0 = x1;
    y0 = y1;
  }
}

/** Wu's line: step along the longer axis `u`, and share each step between two pixels across `v`. */
function segment(counts, u0, v0, u1, v1, sizeU, sizeV, strideU, strideV) {
  if (Math.max(v0, v1) < 0 || Math.min(v0, v1) >= sizeV) return;
  const slope = (v1 - v0) / (u1 - u0);
  const weight = FULL * Math.sqrt(1 + slope * slope);
  const end = Math.min(Math.max(u0, u1), sizeU);
  for (let u = Math.ceil(Math.min(Math.max(Math.min(u0, u1), 0), sizeU)) | 0; u < end; u++) {
    const v = v0 + (u - u0) * slope;
    if (v < 0 || v >= sizeV - 1) continue;
    const at = u * strideU + (v | 0) * strideV;
    const beyond = (weight * (v - (v | 0))) | 0;
    counts[at] += (weight | 0) - beyond;
    counts[at + strideV] += beyond;
  }
}

/** A lone line stays visible however many there are, for the tails matter; above it the scale is logarithmic. */
function shaded({ counts, lines }, [red, green, blue], opacity, width, height, pixelRatio) {
  const peak = Math.max(2, lines.length / 8);
  const lone = Math.min(0.7, (1.6 * Math.sqrt(pixelRatio)) / lines.length ** 0.25);
  const colours = new Uint32Array(Math.ceil(peak * FULL) + 1).map((_, count) => {
    const crossings = count / FULL;
    const alpha =
      crossings <= 1 ? lone * crossings : lone + ((1 - lone) * Math.log(crossings)) / Math.log(peak);
    return (Math.min(255, 255 * alpha * opacity) << 24) | (blue << 16) | (green << 8) | red;
  });
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const most = colours.length - 1;
  for (let i = 0; i < counts.length; i++) if (counts[i]) pixels[i] = colours[Math.min(counts[i], most)];
  return image;
}
