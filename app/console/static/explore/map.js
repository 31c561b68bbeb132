// The map: a history, numbered suggestions, a route, and the "I am here" pin.

import { h } from "../dom.js";
import { nameOf } from "../format.js";
import { Backdrop } from "./backdrop.js";

const PICK_PIXELS = 12;
const PIN_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const located = (place) => place?.lat != null && place.lon != null;
const at = (place) => L.latLng(place.lat, place.lon);
const label = (place) => h("span", {}, nameOf(place), h("small", {}, place.name && place.category));
const dot = (place, radius, className) =>
  L.circleMarker(at(place), { radius, className, interactive: false });

export class PlaceMap {
  #numbers = new Map();
  #visited = [];

  constructor(element, tiles, { onPick, onPoint, onPin }) {
    const map = L.map(element, { zoomSnap: 0, maxZoom: 19, zoomControl: false, attributionControl: false });
    Object.assign(this, { map: map.setView([20, 0], 2), onPick, onPoint });
    L.control.zoom({ position: "topright" }).addTo(map);
    if (tiles.url) {
      L.tileLayer(tiles.url, { maxZoom: 19, referrerPolicy: "origin" }).addTo(map);
      L.control.attribution({ prefix: false }).addAttribution(h("i", {}, tiles.attribution).innerHTML).addTo(map);
    }
    L.control.scale({ position: "bottomright", imperial: false }).addTo(map);
    this.backdrop = new Backdrop(map, { land: !tiles.url });
    [this.list, this.highlights] = [L.layerGroup().addTo(map), L.layerGroup().addTo(map)];
    this.circle = L.circle([0, 0], { radius: 0, className: "radius", interactive: false });
    this.pin = movablePin(map, onPin);
    this.#watchPointer(element);
    new ResizeObserver(() => element.offsetWidth && map.invalidateSize()).observe(element);
  }

  get centre() {
    return this.map.getCenter();
  }

  showPlaces(places) {
    this.backdrop.show(places.filter(located));
  }

  showPin(position, radiusKm) {
    if (position) this.pin.setLatLng(at(position)).addTo(this.map);
    else this.pin.remove();
    if (position && radiusKm) this.circle.setLatLng(at(position)).setRadius(radiusKm * 1000).addTo(this.map);
    else this.circle.remove();
  }

  /** `visits` are places with a `count`; a tour has a `start`, and similar places a `subject`. */
  showList({ items, visits, start, subject }) {
    this.highlight(null);
    this.list.clearLayers();
    this.#numbers.clear();
    this.#visited = visits.filter(located);
    if (start) L.polyline([start, ...items].filter(located).map(at), { className: "route", interactive: false }).addTo(this.list);
    for (const visit of this.#visited) dot(visit, Math.min(3 + Math.sqrt(visit.count), 8), "visit").addTo(this.list);
    if (located(subject)) dot(subject, 7, "subject").addTo(this.list);
    for (const [index, item] of items.entries()) {
      if (!located(item)) continue;
      const icon = L.divIcon({ html: h("span", { class: "number" }, index + 1), className: "", iconSize: 24 });
      const marker = L.marker(at(item), { icon, keyboard: false, riseOnHover: true, zIndexOffset: (items.length - index) * 30 })
        .on({ click: () => this.onPick(item), mouseover: () => this.onPoint(item), mouseout: () => this.onPoint(null) });
      this.#numbers.set(item.poi_id, marker.addTo(this.list));
    }
  }

  /** Lights a suggestion, and joins it to the visit that explains it. */
  highlight(item, cause) {
    this.highlights.clearLayers();
    for (const [id, marker] of this.#numbers) marker.getElement().classList.toggle("lit", id === item?.poi_id);
    const explained = located(cause) && cause.poi_id !== item.poi_id;
    const above = !explained || item.lat >= cause.lat;
    if (located(item)) tooltip(item, above).addTo(this.highlights);
    if (!explained) return;
    dot(cause, 12, "cause").addTo(this.highlights);
    tooltip(cause, !above).addTo(this.highlights);
    if (located(item)) L.polyline([at(cause), at(item)], { className: "link", interactive: false }).addTo(this.highlights);
  }

  frame(places) {
    const points = places.filter(located).map(at);
    this.map.invalidateSize();
    const padding = Math.min(90, this.map.getSize().y / 6);
    if (points.length) this.map.fitBounds(points, { padding: [padding, padding], maxZoom: 15.8, animate: false });
  }

  /** Widens the view just enough, so that the user keeps their bearings. */
  reveal(places) {
    const view = this.map.getBounds();
    const outside = places.filter(located).map(at).filter((point) => !view.contains(point));
    if (outside.length) this.map.fitBounds(view.extend(outside), { padding: [24, 24], animate: false });
  }

  #watchPointer(element) {
    const { map } = this;
    const under = ({ latlng, containerPoint }) =>
      this.#visited.find((visit) => map.latLngToContainerPoint(at(visit)).distanceTo(containerPoint) < 7) ??
      this.backdrop.at(latlng, PICK_PIXELS);
    let hovered, tip;
    const hover = (place) => {
      if (place === hovered) return;
      tip?.remove();
      [hovered, tip] = [place, place && tooltip(place, true).addTo(map)];
      element.classList.toggle("pointing", Boolean(place));
    };
    const isFree = ({ originalEvent }) => !originalEvent.buttons && !originalEvent.target.closest(".leaflet-marker-icon");
    map.on("mousemove", (event) => hover(isFree(event) ? under(event) : null));
    map.on("mouseout movestart", () => hover(null));
    map.on("click", (event) => under(event) && this.onPick(under(event)));
  }
}

const tooltip = (place, above) =>
  L.tooltip(at(place), { content: label(place), direction: above ? "top" : "bottom", offset: [0, above ? -10 : 10], opacity: 1, permanent: true });

function movablePin(map, onPin) {
  const icon = L.divIcon({ className: "here", iconSize: 20 });
  const pin = L.marker([0, 0], { icon, draggable: true, zIndexOffset: 5000, title: "I am here: drag, or use the arrow keys" });
  return pin.on("dragend", () => onPin(pin.getLatLng())).on("keydown", ({ originalEvent }) => {
    const step = PIN_STEPS[originalEvent.key];
    if (!step) return;
    L.DomEvent.stop(originalEvent);
    onPin(map.layerPointToLatLng(map.latLngToLayerPoint(pin.getLatLng()).add(L.point(step).multiplyBy(24))));
  });
}
