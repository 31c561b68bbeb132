// The one way to change anything: confirmed, one at a time, safe to retry, and then shown.

import { showAgain } from "./address.js";
import { confirmed, toast, toastError } from "./notices.js";

let writing = false;

/** `confirm` is `[title, text, verb]`. `run` and `undo` must each be safe to repeat. */
export async function write({ confirm, run, done, undo }) {
  if (writing) return toast("The last change is still under way.");
  if (confirm && !(await confirmed(...confirm))) return;
  writing = true;
  try {
    await run();
    if (done) toast(done, undo && ["Undo", () => write({ run: undo, done: "Undone" })]);
    showAgain();
  } catch (error) {
    toastError(error, ["Try again", () => write({ run, done, undo })]);
  } finally {
    writing = false;
  }
}

// By the second click of a double-click, another row or a dialog may lie under the pointer.
function dropSecondClick(event) {
  if (event.detail < 2 || !event.target.closest(":is(#results, .page, dialog, #toast) :is(button, a)")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", dropSecondClick, { capture: true });
