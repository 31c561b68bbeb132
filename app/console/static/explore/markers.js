// The things that stand on the map.

import { h } from "../dom.js";
import { nameOf } from "../format.js";

const NUMBER_PIXELS = 24;
const PIN_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const located = (place) => place?.lat != null && place.lon != null;
export const at = (place) => L.latLng(place.lat, place.lon);
export const dot = (place, radius, className) => L.circleMarker(at(place), { radius, className, interactive: false });
export const line = (places, className) => L.polyline(places.filter(located).map(at), { className, interactive: false });

export function tooltip(place, above) {
  const content = h("span", {}, nameOf(place), h("small", {}, place.name && place.category));
  return L.tooltip(at(place), { content, direction: above ? "top" : "bottom", offset: [0, above ? -12 : 12], opacity: 1, permanent: true });
}

export function numbered(place, number) {
  const icon = L.divIcon({ html: h("span", { class: "number" }, number), className: "spot", iconSize: [NUMBER_PIXELS, NUMBER_PIXELS] });
  return L.marker(at(place), { icon, keyboard: false });
}

/** Moves each number that would cover the pin or an earlier one to the closest free spot on a spiral. */
export function spread(map, markers, pin) {
  const taken = map.hasLayer(pin) ? [map.latLngToLayerPoint(pin.getLatLng())] : [];
  for (const marker of markers) {
    const home = map.latLngToLayerPoint(marker.getLatLng());
    let shift = L.point(0, 0);
    for (let turn = 1; taken.some((other) => other.distanceTo(home.add(shift)) < NUMBER_PIXELS); turn++) {
      shift = L.point(Math.cos(turn), Math.sin(turn)).multiplyBy(turn / 2);
    }
    taken.push(home.add(shift));
    marker.getElement().firstChild.style.translate = `${shift.x}px ${shift.y}px`;
  }
}

export function movablePin(map, onPin) {
  const icon = L.divIcon({ className: "here", iconSize: [20, 20] });
  const pin = L.marker([0, 0], { icon, draggable: true, zIndexOffset: 5000, title: "I am here: drag, click the map, or use the arrow keys" });
  return pin.on("dragend", () => onPin(pin.getLatLng())).on("keydown", ({ originalEvent }) => {
    const step = PIN_STEPS[originalEvent.key];
    if (!step) return;
    L.DomEvent.stop(originalEvent);
    onPin(map.layerPointToLatLng(map.latLngToLayerPoint(pin.getLatLng()).add(L.point(step).multiplyBy(24))));
  });
}
