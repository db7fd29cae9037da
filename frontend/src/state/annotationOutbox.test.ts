import { beforeEach, expect, test } from "vitest";
import { AnnotationOutbox, type AnnotationPost } from "./annotationOutbox";
import { refusal, storageOver } from "./outbox.fakes";
import type { Annotation, Content } from "./types";

const note = (text: string): Content => ({
  kind: "note",
  points: [[1, 2]],
  text,
  at_least: false,
  marks: [],
});

let held: Map<string, Annotation>;
let stored: Map<string, string>;
let told: string[];
let fault: { status: number; after?: "saving" } | null;

const post: AnnotationPost = {
  async deliver({ id, content, revision }) {
    await Promise.resolve();
    if (fault && !fault.after) throw refusal(fault.status);
    if (revision !== (held.get(id)?.revision ?? 0)) throw refusal(409);
    if (content) held.set(id, { ...content, id, revision: revision + 1, label: "" });
    else held.delete(id);
    if (fault) throw refusal(fault.status);
    return content ? revision + 1 : 0;
  },
  current: async () => [...held.values()],
  newId: () => "copy",
  tell: (problem) => told.push(problem),
};

function sending(
  text: string | null,
  revision = 0,
  outbox = new AnnotationOutbox(post, storageOver(stored)),
) {
  outbox.add({ slide: "s", id: "a", content: text === null ? null : note(text), revision });
  return { outbox, sent: outbox.flush() };
}

const texts = () => [...held.values()].map(({ text }) => text);

beforeEach(() => {
  [held, stored, told, fault] = [new Map(), new Map(), [], null];
});

test("an edit made while an earlier one is on its way follows it", async () => {
  const { outbox } = sending("one");
  await sending("two", 0, outbox).sent;
  expect([texts(), told, stored.size]).toEqual([["two"], [], 0]);
});

test.each([0, 507])("an edit that met status %d outlives the page", async (status) => {
  fault = { status };
  await sending("kept").sent;
  fault = null;
  const reloaded = new AnnotationOutbox(post, storageOver(stored));
  reloaded.restore(["s"]);
  await reloaded.flush();
  expect([texts(), stored.size]).toEqual([["kept"], 0]);
});

test("an edit whose answer was lost is not saved twice", async () => {
  fault = { status: 0, after: "saving" };
  const { outbox, sent } = sending("once");
  await sent;
  fault = null;
  await outbox.flush();
  expect([texts(), told, stored.size]).toEqual([["once"], [], 0]);
});

test("when two tabs change one annotation, both versions are kept", async () => {
  await sending("first").sent;
  await sending("theirs", 1).sent;
  await sending("ours", 1).sent;
  expect([texts(), told.length]).toEqual([["theirs", "ours"], 1]);
});

test("what another tab has changed is not deleted unseen", async () => {
  await sending("first").sent;
  await sending("theirs", 1).sent;
  await sending(null, 1).sent;
  expect([texts(), told.length, stored.size]).toEqual([["theirs"], 1, 0]);
});

test("an edit that the server calls invalid is reported once", async () => {
  fault = { status: 400 };
  const { outbox, sent } = sending("bad");
  await sent;
  await outbox.flush();
  expect([told, stored.size]).toEqual([["status 400"], 0]);
});
