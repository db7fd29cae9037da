/** How nuclei are drawn and named, in every pane alike. */

import { signal } from "@preact/signals";
import { DEFAULT_STYLE, type NucleiStyle } from "upright-openseadragon";

export const nucleiStyle = signal(DEFAULT_STYLE);
/** Chromogen and threshold belong to a slide. */
export const stainSettings = signal<Record<string, Partial<Pick<NucleiStyle, "chromogen" | "threshold">>>>(
  {},
);

export const styleFor = (slide: string): NucleiStyle => ({
  ...nucleiStyle.value,
  ...stainSettings.value[slide],
});

/** A model's mitoses count only once the user has clicked them in a frame. */
export const groupName = (name: string): string => (name === "mitosis" ? "mitosis candidate" : name);

export function restyle(change: Partial<NucleiStyle>): void {
  nucleiStyle.value = { ...nucleiStyle.value, ...change };
}
