// Requests to the page's own server. A refusal is thrown as a Fault whose message is fit to show.
import { say } from "./words.js";

export class Fault extends Error {
  constructor(status, { code, text }) {
    super(text);
    Object.assign(this, { status, code });
  }
}

/** A Blob is sent as it is, and any other body as JSON. */
export async function request(method, path, body, signal) {
  const asJson = body !== undefined && !(body instanceof Blob);
  const headers = { "Content-Type": asJson ? "application/json" : "application/octet-stream" };
  let response, answer;
  try {
    response = await fetch(path, { method, headers, signal, body: asJson ? JSON.stringify(body) : body });
    answer = response.status === 204 ? null : await response.json();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Fault(0, { code: "web.unreachable", text: say("web.unreachable") });
  }
  if (response.ok) return answer;
  // The token has changed, and the page's own address now asks for it.
  if (response.status === 401 && path !== "/sign-in") location.reload();
  throw new Fault(response.status, answer.error ?? { code: "web.own_fault", text: say("web.own_fault") });
}

export const get = (path, query, signal) =>
  request("GET", query ? `${path}?${new URLSearchParams(query)}` : path, undefined, signal);
export const post = (path, body = {}, signal) => request("POST", path, body, signal);
