// One thing that a user can do: its fields, its button, its progress, its error and its curl command.

import { explain } from "../api/client.js";
import { curl } from "../api/curl.js";
import { fill, h, prose } from "./dom.js";
import { valuesOf } from "./fields.js";
import { percent } from "./format.js";

export class Action {
  #call;
  #run;
  #busyText;
  #controller = null;

  /**
   * `call(values)` describes the request, or a list of them, or gives nothing while there is none to make.
   * `run(call, work)` makes it, and may return a line to leave under the button.
   */
  constructor({ title, hint, fields, label, busyText, isPrimary, call, run }) {
    [this.#call, this.#run, this.#busyText] = [call, run, busyText];
    this.submit = h(isPrimary ? "button.primary" : "button", { disabled: true }, label);
    this.cancel = h(
      "button",
      { type: "button", hidden: true, onclick: () => this.#controller?.abort() },
      "Cancel",
    );
    this.bar = h("progress", { max: 1, hidden: true, "aria-label": busyText });
    this.status = h("p.status", { role: "status" });
    this.error = h("p.error", { role: "alert" });
    this.command = h("pre", { tabindex: 0 });
    const copy = h("button.quiet", { type: "button", onclick: () => this.#copy() }, "Copy");
    this.element = h(
      "form.action",
      {
        "aria-label": title ?? label,
        oninput: () => this.refresh(),
        onchange: () => this.refresh(),
        onsubmit: (event) => {
          event.preventDefault();
          if (!this.#controller) this.start();
        },
      },
      title && h("h2", title),
      hint && h("p.hint", hint),
      h("div.fields", fields),
      h(
        "div.buttons",
        this.submit,
        this.cancel,
        h("details.curl", { hidden: true }, h("summary", "curl"), h("div.command", this.command, copy)),
      ),
      this.bar,
      this.status,
      this.error,
    );
  }

  get isInSight() {
    return this.element.offsetParent !== null;
  }

  /** Bring the button and the command up to date, and give the call. */
  refresh() {
    const call = this.#call(valuesOf(this.element));
    this.submit.disabled = !call;
    this.command.closest("details").hidden = !call;
    if (call) fill(this.command, [call].flat().map(curl).join("\n\n"));
    return call;
  }

  /** Run now, in place of a run that is under way. */
  async start() {
    this.reset();
    const call = this.refresh();
    if (!call) return;
    const controller = (this.#controller = new AbortController());
    const progress = (share, text) => this.#controller === controller && this.#showProgress(share, text);
    this.#showBusy(true);
    progress(null);
    let [outcome, failure] = [null, null];
    try {
      outcome = await this.#run(call, { signal: controller.signal, progress });
    } catch (error) {
      if (error.name === "AbortError") outcome = "Cancelled.";
      else failure = explain(error);
    }
    if (this.#controller !== controller) return;
    this.#controller = null;
    this.#showBusy(false);
    fill(this.status, outcome);
    fill(this.error, failure && prose(failure));
    this.refresh();
  }

  /** Stop, and forget the last outcome. */
  reset() {
    this.#controller?.abort();
    this.#controller = null;
    this.#showBusy(false);
    fill(this.status);
    fill(this.error);
  }

  #showBusy(isBusy) {
    if (!isBusy && document.activeElement === this.cancel) this.submit.focus();
    this.bar.hidden = this.cancel.hidden = !isBusy;
    this.submit.ariaDisabled = isBusy; // a disabled button would lose the focus
    this.status.ariaBusy = isBusy; // a screen reader waits for the outcome
  }

  #showProgress(
    share,
    text = share === null ? `${this.#busyText}…` : `${this.#busyText}: ${percent(share)}`,
  ) {
    if (share === null) this.bar.removeAttribute("value");
    else this.bar.value = share;
    fill(this.status, text);
  }

  // A page on plain HTTP has no clipboard; the selection is then ready for the keyboard's copy.
  #copy() {
    getSelection().selectAllChildren(this.command);
    navigator.clipboard?.writeText(this.command.textContent).catch(() => {});
  }
}
