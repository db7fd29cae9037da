/** Stand-ins for the outboxes' tests. */

export const refusal = (status: number) =>
  Object.assign(new Error(`status ${status}`), { status, passing: !status });

export const storageOver = (stored: Map<string, string>) =>
  ({
    get length() {
      return stored.size;
    },
    key: (index: number) => [...stored.keys()][index],
    getItem: (key: string) => stored.get(key) ?? null,
    setItem: (key: string, value: string) => stored.set(key, value),
    removeItem: (key: string) => stored.delete(key),
  }) as unknown as Storage;
