// With no tiles, the ground around the places stands in for land, and the rest for water.

import { h } from "../dom.js";

const COARSENESS = 2;
const LEVEL = 110; // of 255: how much cover makes land
const [LAND, SHORE] = [[24, 33, 48], [35, 48, 70]];

/** Puts a soft puff on each spot, then cuts their sum at one level, which gives a smooth coast. */
export function drawLand(target, spots, size, reach) {
  const puff = h("canvas", { width: 64, height: 64 }).getContext("2d", { willReadFrequently: true });
  puff.fillStyle = puff.createRadialGradient(32, 32, 0, 32, 32, 32);
  puff.fillStyle.addColorStop(0, "#0006"); // too thin for one place alone to make an island
  puff.fillStyle.addColorStop(1, "#0000");
  puff.fillRect(0, 0, 64, 64);

  const { x: width, y: height } = size.divideBy(COARSENESS).ceil();
  const pen = h("canvas", { width, height }).getContext("2d", { willReadFrequently: true });
  pen.scale(width / size.x, height / size.y);
  for (const { x, y } of spots) pen.drawImage(puff.canvas, x - reach, y - reach, 2 * reach, 2 * reach);

  const image = pen.getImageData(0, 0, width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colours = palette((255 * COARSENESS) / reach);
  for (let i = 0; i < pixels.length; i++) pixels[i] = colours[image.data[4 * i + 3]];
  pen.putImageData(image, 0, 0);
  target.drawImage(pen.canvas, 0, 0, size.x, size.y);
}

/** A pixel for each amount of cover. Cover changes by about `step` from one pixel to the next. */
function palette(step) {
  const bytes = new Uint8ClampedArray(4 * 256);
  for (let cover = 0; cover < 256; cover++) {
    const inland = (cover - LEVEL) / step;
    const blend = Math.min(Math.max(inland / 2 - 0.5, 0), 1);
    const rgb = SHORE.map((shore, channel) => shore + blend * (LAND[channel] - shore));
    bytes.set([...rgb, Math.max(170 * inland, cover / 2)], 4 * cover);
  }
  return new Uint32Array(bytes.buffer);
}
