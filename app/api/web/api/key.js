// The API key: asked for when the server wants one, and kept for this tab only.

const STORED_AS = "flightloom-key";
const dialog = document.querySelector("#key-dialog");
const button = document.querySelector("#key-button");
let answer = null;

export const hasKey = () => sessionStorage.getItem(STORED_AS) !== null;

export function authorization() {
  if (!hasKey()) return {};
  const bytes = new TextEncoder().encode(sessionStorage.getItem(STORED_AS)); // a header holds bytes
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

/** After these headers were refused: whether there is another key to try. All callers share one dialog. */
export async function askForKey(refused) {
  if (refused.Authorization !== authorization().Authorization) return true;
  return (answer ??= openDialog(hasKey()));
}

function openDialog(wasWrong) {
  const input = dialog.querySelector("input");
  dialog.querySelector(".error").hidden = !wasWrong;
  dialog.returnValue = "";
  button.hidden = false;
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const isGiven = dialog.returnValue === "use";
      if (isGiven) sessionStorage.setItem(STORED_AS, input.value.trim());
      input.value = "";
      answer = null;
      resolve(isGiven);
    };
  });
}

button.hidden = !hasKey();
button.onclick = async () => (await openDialog(false)) && location.reload();
dialog.querySelector("[type=button]").onclick = () => dialog.close();
