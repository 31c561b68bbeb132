// The one way to follow the service.

const SECONDS = 5;
// What is slow twice in a row is asked for less often, so that an open tab costs the service little.
const [REST_PER_WORK, LONGEST_REST_MS] = [5, 60_000];

/** Calls `load` now and then again, until the signal ends it. It may return the seconds to wait. */
export async function poll(signal, load, onError) {
  let tookBefore = 0;
  while (!signal.aborted) {
    const start = performance.now();
    let wait = 1000 * SECONDS;
    try {
      const seconds = (await load()) ?? SECONDS;
      const took = performance.now() - start;
      wait = Math.max(1000 * seconds, Math.min(REST_PER_WORK * Math.min(took, tookBefore), LONGEST_REST_MS));
      tookBefore = took;
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
