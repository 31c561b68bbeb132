// The map: a history, numbered suggestions, a route, and the "I am here" pin.

import { h } from "../dom.js";
import { Backdrop } from "./backdrop.js";
import { at, dot, line, located, movablePin, numbered, spread, tooltip } from "./markers.js";

const PICK_PIXELS = 16;
const PICK_PIXELS_WITH_PIN = 5; // leaves room for the click that moves the pin
const DOUBLE_CLICK_MS = 300;
const SEARCH_BOX_PIXELS = 68;

export class PlaceMap {
  #numbers = new Map();
  #visited = [];
  #clickTimer;

  constructor(element, tiles, { onPick, onPoint, onPin }) {
    const map = L.map(element, { zoomSnap: 0, maxZoom: 19, zoomControl: false, attributionControl: false });
    Object.assign(this, { map: map.setView([20, 0], 2), onPick, onPoint, onPin });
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
    map.on("zoomend", () => spread(map, this.#numbers.values(), this.pin));
    new ResizeObserver(() => element.offsetWidth && map.invalidateSize()).observe(element);
  }

  /** The place closest to the middle of the view, since the middle itself may be open water. */
  get centre() {
    const place = this.backdrop.at(this.map.getCenter(), this.map.getSize().y / 2);
    const { lat, lng } = place ? at(place) : this.map.getCenter().wrap();
    return { lat, lon: lng };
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
    if (start) line([start, ...items], "route").addTo(this.list);
    for (const visit of this.#visited) dot(visit, Math.min(3.5 + Math.sqrt(visit.count), 8), "visit").addTo(this.list);
    if (located(subject)) dot(subject, 7, "subject").addTo(this.list);
    for (const [index, item] of items.entries()) {
      if (!located(item)) continue;
      const events = { click: (event) => this.#unlessDouble(event, () => this.onPick(item)), mouseover: () => this.onPoint(item), mouseout: () => this.onPoint(null) };
      this.#numbers.set(item.poi_id, numbered(item, index + 1).on(events).addTo(this.list));
    }
    spread(this.map, this.#numbers.values(), this.pin);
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
    line([cause, item], "link").addTo(this.highlights);
  }

  frame(places) {
    const points = places.filter(located).map(at);
    this.map.invalidateSize();
    // Without a pin, the town around the places matters too.
    const maxZoom = this.map.hasLayer(this.pin) ? 16 : 15.2;
    if (points.length) this.map.fitBounds(points, { ...this.#margins(), maxZoom, animate: false });
  }

  /** Widens the view just enough, so that the user keeps their bearings. */
  reveal(places) {
    const margins = this.#margins();
    const corners = [L.point(margins.paddingTopLeft), this.map.getSize().subtract(margins.paddingBottomRight)];
    const view = L.latLngBounds(corners.map((corner) => this.map.containerPointToLatLng(corner)));
    const outside = places.filter(located).map(at).filter((point) => !view.contains(point));
    if (outside.length) this.map.fitBounds(view.extend(L.latLngBounds(outside)), { ...margins, animate: false });
  }

  /** Keeps places out from under the search box and the zoom buttons. */
  #margins() {
    const padding = Math.min(90, this.map.getSize().y / 6);
    return { paddingTopLeft: [padding, Math.max(padding, SEARCH_BOX_PIXELS)], paddingBottomRight: [Math.max(padding, ZOOM_PIXELS), padding] };
  }

  #watchPointer(element) {
    const { map } = this;
    const under = ({ latlng, containerPoint }) =>
      this.#visited.find((visit) => map.latLngToContainerPoint(at(visit)).distanceTo(containerPoint) < 7) ??
      this.backdrop.at(latlng, map.hasLayer(this.pin) ? PICK_PIXELS_WITH_PIN : PICK_PIXELS);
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
    map.on("click", (event) => {
      const place = under(event);
      this.#unlessDouble(event, () => (place ? this.onPick(place) : map.hasLayer(this.pin) && this.onPin(event.latlng)));
    });
    map.on("dblclick", () => clearTimeout(this.#clickTimer));
  }

  /** A double-click only zooms. */
  #unlessDouble({ originalEvent }, action) {
    clearTimeout(this.#clickTimer);
    if (originalEvent.detail < 2) this.#clickTimer = setTimeout(() => this.map.getContainer().offsetWidth && action(), DOUBLE_CLICK_MS);
  }
}
const ZOOM_PIXELS = 60;
