// Calls to the gateway. The token is kept for this origin alone: a cookie would go to every port.

export const session = { role: null };
export const token = {
  get: () => localStorage.getItem("token"),
  set: (value) => (value ? localStorage.setItem("token", value) : localStorage.removeItem("token")),
};

export async function call(path, body) {
  let response;
  try {
    response = await fetch(path, {
      method: body === undefined ? "GET" : "POST",
      headers: { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
  } catch {
    throw new Error("The gateway does not answer. Is multidraft serve still running?");
  }
  const reply = await response.json();
  if (response.ok) return reply;
  const { message } = reply.error;
  throw Object.assign(new Error(message[0].toUpperCase() + message.slice(1)), { status: response.status });
}

export function notify(words, bad = false) {
  const notice = document.querySelector("#notice");
  notice.textContent = words;
  notice.className = bad ? "bad" : "good";
}

export const refresh = () => dispatchEvent(new Event("refresh"));

// An event's handler that posts. A refusal is shown, and what was typed stays.
export const acting = (action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  control.disabled = true;
  try {
    await action(event);
  } catch (error) {
    notify(error.message, true);
  }
  control.disabled = false;
};

// A typed value: JSON if it is that, unless its schema wants text.
export function typed(value, schema, like) {
  const kinds = [schema?.type ?? (typeof like === "string" ? "string" : [])].flat();
  if (value === "" && kinds.includes("null")) return null;
  if (kinds.includes("string")) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}
