// The open project. The server keeps all the work, and this is its last answer.
import { get, request } from "/static/http.js";

export const store = { project: null, projects: [], faults: [], plants: [] };
let edits = Promise.resolve();

export const address = (path = "") => `/api/projects/${store.project.number}${path}`;
export const settings = () => store.project.settings;
export const link = (...parts) => `#/${[store.project.number, ...parts].join("/")}`;
export const refresh = () => dispatchEvent(new Event("hashchange"));
export const named = (path, name) => `${path}?${new URLSearchParams({ name })}`;

/** Opens the project of that number or else the newest, and makes one if there is none. */
export async function open(number) {
  await saved();
  Object.assign(store, await get("/api/projects"));
  const chosen = store.projects.find((each) => each.number === number) ?? store.projects.at(-1);
  store.project = await (chosen ? get(`/api/projects/${chosen.number}`) : request("POST", "/api/projects"));
  if (!chosen) store.projects.push(store.project);
}

function inTurn(work) {
  const done = edits.then(work);
  edits = done.catch(() => {});
  return done;
}

/** Refused if another tab has changed the project since this one drew it. The page is then drawn anew. */
export async function asShown(method, path, body) {
  const url = new URL(path, location);
  url.searchParams.set("seen", store.project.revision);
  try {
    return await request(method, url, body);
  } catch (fault) {
    if (fault.code === "workbench.changed_elsewhere") refresh();
    throw fault;
  }
}

/** Edits go one at a time, and `body` may be a function, so that each builds on the one before. */
export const edit = (method, path, body, send = asShown) =>
  inTurn(async () => {
    store.project = await send(method, path, typeof body === "function" ? body(settings()) : body);
    dispatchEvent(new Event("edited"));
  });

export const catchUp = () =>
  inTurn(async () => {
    const latest = await get(address()).catch((fault) => (fault.status === 404 ? {} : store.project));
    if (latest.revision !== store.project.revision) refresh();
  });

export const saved = () => edits;
export const change = (changes) => edit("PATCH", address("/settings"), changes);
export const isRecipe = (name) => /\.toml$/i.test(name);
// A data file is only added, and so undoes nothing.
export const upload = (file, name) =>
  edit("PUT", named(`/api/uploads/${store.project.number}`, name), file, isRecipe(name) ? asShown : request);

/** A copy of a table of settings with one entry set or, if the value is blank, taken out. */
export function withEntry(table = {}, name, value) {
  const entries = Object.entries({ ...table, [name]: value });
  return Object.fromEntries(entries.filter(([, each]) => each != null && each !== "" && each !== false));
}

/** A column may well be called "constructor". */
export const entryOf = (table = {}, name) => (Object.hasOwn(table, name) ? table[name] : undefined);
