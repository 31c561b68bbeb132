// Every place as a dot on one canvas.

import { h } from "../dom.js";
import { writeLabels } from "./labels.js";
import { drawLand } from "./land.js";

const DOT_COLOURS = ["#7391c6", "#9085c6", "#669bb8", "#ab85a8", "#8497b1", "#7485d4"];
const MARGIN = 0.2; // drawn beyond the view, so that a drag finds it there
const LAND_METRES = 210;
const EQUATOR_METRES = 40_075_000;

export class Backdrop {
  #spots = [];
  #visible = [];

  constructor(map, { land }) {
    this.map = map;
    this.land = land;
    this.canvas = h("canvas");
    map.createPane("backdrop").style.zIndex = 250;
    this.overlay = L.svgOverlay(this.canvas, map.getBounds(), { pane: "backdrop" }).addTo(map);
    map.on("moveend", () => this.#draw());
  }

  show(places) {
    this.#spots = places.map((place) => {
      const { x, y } = this.map.project([place.lat, place.lon], 0);
      return { place, worldX: x, worldY: y, x: 0, y: 0, colour: colourOf(place.category ?? "") };
    });
    this.#draw();
  }

  /** The place under a pointer, if any. */
  at(latlng, reach) {
    const { x, y } = this.map.project(latlng, 0);
    let nearest = null;
    let least = (reach / 2 ** this.map.getZoom()) ** 2;
    for (const spot of this.#visible) {
      const gap = (spot.worldX - x) ** 2 + (spot.worldY - y) ** 2;
      if (gap < least) [nearest, least] = [spot.place, gap];
    }
    return nearest;
  }

  #draw() {
    const { map, canvas } = this;
    const view = map.getPixelBounds();
    const margin = view.getSize().multiplyBy(MARGIN).round();
    const [corner, end] = [view.min.subtract(margin), view.max.add(margin)];
    const size = end.subtract(corner);
    if (!size.x || !size.y) return;
    const scale = 2 ** map.getZoom();
    this.#visible = this.#spots.filter((spot) => {
      spot.x = spot.worldX * scale - corner.x;
      spot.y = spot.worldY * scale - corner.y;
      return spot.x >= 0 && spot.y >= 0 && spot.x < size.x && spot.y < size.y;
    });

    const sharpness = Math.min(devicePixelRatio, 2);
    [canvas.width, canvas.height] = [size.x * sharpness, size.y * sharpness];
    const pen = canvas.getContext("2d");
    pen.scale(sharpness, sharpness);
    const parallel = EQUATOR_METRES * Math.cos((map.getCenter().lat * Math.PI) / 180);
    const landPixels = (LAND_METRES * 256 * scale) / parallel;
    const reach = Math.max(landPixels, 28);
    if (this.land) drawLand(pen, thin(this.#visible, corner, size, Math.round(reach / 2.5)), size, reach);
    drawDots(pen, thin(this.#visible, corner, size, 2), Math.min(1.15 + landPixels / 50, 3.5));
    writeLabels(pen, this.#visible, landPixels);
    this.overlay.setBounds(L.latLngBounds(map.unproject(corner), map.unproject(end)));
  }
}

/**
 * One spot for each cell of a grid, which bounds the drawing however many places there are.
 * The grid is fixed to the world, so that a drag does not change the choice.
 */
function thin(spots, corner, size, cell) {
  const [left, top] = [corner.x, corner.y].map((edge) => edge - cell * Math.floor(edge / cell));
  const columns = Math.ceil(size.x / cell) + 1;
  const taken = new Uint8Array(columns * (Math.ceil(size.y / cell) + 1));
  return spots.filter(({ x, y }) => {
    const index = Math.floor((top + y) / cell) * columns + Math.floor((left + x) / cell);
    return !taken[index] && (taken[index] = 1);
  });
}

function drawDots(pen, spots, radius) {
  for (const colour of DOT_COLOURS) {
    pen.fillStyle = colour;
    for (const spot of spots) {
      if (spot.colour !== colour) continue;
      pen.beginPath();
      pen.arc(spot.x, spot.y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

function colourOf(category) {
  let sum = 0;
  for (let i = 0; i < category.length; i++) sum += category.charCodeAt(i);
  return DOT_COLOURS[sum % DOT_COLOURS.length];
}
