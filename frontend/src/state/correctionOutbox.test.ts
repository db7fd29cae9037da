import { beforeEach, expect, test } from "vitest";
import { CorrectionOutbox, type CorrectionPost } from "./correctionOutbox";
import { refusal, storageOver } from "./outbox.fakes";

let applied: string[];
let stored: Map<string, string>;
let told: string[];
let fault: { status: number; after?: "saving" } | null;

const post: CorrectionPost<string> = {
  async deliver({ slide, name, revision }) {
    await Promise.resolve();
    if (fault && !fault.after) throw refusal(fault.status);
    if (revision !== applied.filter((each) => each.startsWith(slide)).length) throw refusal(409);
    if (name === "invalid") throw refusal(400);
    applied.push(`${slide} ${name}`);
    if (fault) throw refusal(fault.status);
    return name;
  },
  refresh: async () => {},
  newId: () => "id",
  tell: (problem) => told.push(problem),
};

function page(storage = storageOver(stored)) {
  const outbox = new CorrectionOutbox(post, storage);
  outbox.restore(["he", "sox"]);
  return outbox;
}

/** Each correction is written "slide name". */
async function correcting(corrections: string[], outbox = page()) {
  for (const [slide = "", name = ""] of corrections.map((each) => each.split(" "))) {
    outbox
      .add({ slide, name, method: "POST", path: "", body: {}, revision: 0 })
      .catch(({ message }) => told.push(message));
  }
  await outbox.flush();
  fault = null;
  return outbox;
}

beforeEach(() => {
  [applied, stored, told, fault] = [[], new Map(), [], null];
});

test.each([0, 404, 507])("corrections that met status %d outlive the page, in order", async (status) => {
  const made = ["sox turn", "he split", "sox undo", "he turn"];
  fault = { status };
  await correcting(made);
  stored = new Map([...stored].reverse());
  await page().flush();
  expect([applied, stored.size]).toEqual([made, 0]);
});

test("a correction whose answer was lost is not applied twice, and the next still follows", async () => {
  fault = { status: 0, after: "saving" };
  await correcting(["he undo", "he turn"]);
  await page().flush();
  expect([applied, stored.size]).toEqual([["he undo", "he turn"], 0]);
});

test("two tabs that hold the same corrections apply each once, without a complaint", async () => {
  fault = { status: 0 };
  const first = await correcting(["he split", "he undo"]);
  await Promise.all([page().flush(), first.flush()]);
  expect([applied, told, stored.size, first.waiting.value]).toEqual([["he split", "he undo"], [], 0, []]);
});

test("a correction to a slide that was changed elsewhere is named to the user", async () => {
  fault = { status: 0 };
  await correcting(["he split"]);
  applied.push("he merge");
  await page().flush();
  expect([applied, told, stored.size]).toEqual([["he merge"], [expect.stringContaining('"split"')], 0]);
});

test("an invalid correction does not take the later ones with it", async () => {
  await correcting(["he invalid", "he turn", "he split"]);
  expect([applied, told, stored.size]).toEqual([["he turn", "he split"], ["status 400"], 0]);
});

test("corrections are sent, and conflicts told, although the browser's storage is full", async () => {
  const full = Object.assign(storageOver(stored), {
    setItem() {
      throw new Error("quota");
    },
  });
  applied.push("sox merge");
  await correcting(["he turn", "sox turn"], page(full));
  expect([applied, told.length]).toEqual([["sox merge", "he turn"], 1]);
});
