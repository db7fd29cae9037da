import { computed } from "@preact/signals";
import { unsavedAnnotations } from "./annotations";
import { unsavedCorrections } from "./corrections";

export const unsavedCount = computed(() => unsavedAnnotations.value + unsavedCorrections.value);
