import OpenSeadragon from "openseadragon";

/** Past this many screen pixels for one of the slide's, there is nothing more to see. */
export const GREATEST_ZOOM = 4.5;

let renderer: string | undefined;

/** The name of what draws WebGL here; empty without WebGL 2. */
export function rendererName(): string {
  if (renderer === undefined) {
    const gl = document.createElement("canvas").getContext("webgl2");
    const names = gl?.getExtension("WEBGL_debug_renderer_info");
    renderer = String(gl?.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER) ?? "");
    gl?.getExtension("WEBGL_lose_context")?.loseContext();
  }
  return renderer;
}

/** True on virtual desktops and other machines that emulate their GPU. */
export const drawsInSoftware = (): boolean =>
  /^$|swiftshader|llvmpipe|softpipe|software|basic render/i.test(rendererName());

// OpenSeadragon 6.1's shader truncates an interpolated texture index, and so paints triangles of the wrong
// tile at oblique angles.
const webgl = OpenSeadragon.WebGLDrawer as unknown as {
  initShaderProgram(gl: WebGLRenderingContext, vertex: string, fragment: string): WebGLProgram;
};
const compile = webgl.initShaderProgram;
webgl.initShaderProgram = (gl, vertex, fragment) =>
  compile(gl, vertex, fragment.replace("int(v_image_index)", "int(v_image_index + 0.5)"));

/** OpenSeadragon settings for reading slides: quick, steady, and with no key that mirrors the tissue. */
export function viewerOptions(): OpenSeadragon.Options {
  return {
    drawer: drawsInSoftware() ? "canvas" : ["auto"],
    showNavigationControl: false,
    keyboardNavEnabled: false,
    animationTime: 0.3,
    springStiffness: 8,
    immediateRender: true,
    maxTilesPerFrame: 8,
    imageLoaderLimit: 8,
    maxImageCacheCount: 250,
    minPixelRatio: 0.55,
    minZoomImageRatio: 0.4,
    maxZoomPixelRatio: GREATEST_ZOOM,
    smoothTileEdgesMinZoom: Infinity,
    visibilityRatio: 0.05,
    minScrollDeltaTime: -1,
    // With flicks enabled, the slide sticks to the pointer; no mouse is fast enough to flick it.
    gestureSettingsMouse: {
      clickToZoom: false,
      dblClickToZoom: true,
      flickEnabled: true,
      flickMinSpeed: 1e9,
    },
    gestureSettingsPen: { clickToZoom: false },
    gestureSettingsTouch: { dblClickDragToZoom: false, flickMomentum: 0.12 },
  };
}
