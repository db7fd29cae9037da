import { fitCanvas } from "../canvas";
import { type Affine, apply, chain, type Point, type Size, scale, shift, zoomOf } from "../geometry";
import { type Mesh, VERTEX_BYTES } from "./mesh";
import { PROGRAMS } from "./shaders";
import { channels, type Grouping, type NucleiStyle } from "./style";

/** A tile's mesh on the GPU. */
export interface Sprite {
  origin: Point;
  unit: number;
  vertexCount: number;
  fanCount: number;
  array: WebGLVertexArrayObject;
  buffers: WebGLBuffer[];
}

type Uniforms = (name: string) => WebGLUniformLocation | null;
type GridName = "density" | "hatch";

/** Draws nuclei with WebGL 2. Style lives in uniforms, so changing it uploads nothing. */
export class Renderer {
  #gl: WebGL2RenderingContext;
  #programs = new Map<keyof typeof PROGRAMS, { program: WebGLProgram; uniforms: Uniforms }>();
  #grids = new Map<GridName, { texture: WebGLTexture; extent: Size }>();
  #toCanvas: Affine = scale(1);
  #pixelRatio = 1;

  constructor(readonly canvas: HTMLCanvasElement) {
    const gl = canvas.getContext("webgl2", { antialias: false, depth: false, stencil: true });
    if (!gl) throw new Error("Nuclei need WebGL 2, which this browser has turned off.");
    this.#gl = gl;
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
  }

  upload(mesh: Mesh, origin: Point, unit: number): Sprite {
    const gl = this.#gl;
    const [array, vertices, fans] = [gl.createVertexArray(), gl.createBuffer(), gl.createBuffer()];
    gl.bindVertexArray(array);
    gl.bindBuffer(gl.ARRAY_BUFFER, vertices);
    gl.bufferData(gl.ARRAY_BUFFER, mesh.vertices, gl.STATIC_DRAW);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, fans);
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, mesh.fans, gl.STATIC_DRAW);
    gl.vertexAttribPointer(0, 2, gl.SHORT, false, VERTEX_BYTES, 0);
    gl.vertexAttribPointer(1, 4, gl.BYTE, false, VERTEX_BYTES, 4);
    gl.vertexAttribPointer(2, 4, gl.UNSIGNED_BYTE, false, VERTEX_BYTES, 8);
    for (const attribute of [0, 1, 2]) gl.enableVertexAttribArray(attribute);
    const { vertexCount } = mesh;
    return { origin, unit, vertexCount, fanCount: mesh.fans.length, array, buffers: [vertices, fans] };
  }

  release({ array, buffers }: Sprite): void {
    this.#gl.deleteVertexArray(array);
    for (const buffer of buffers) this.#gl.deleteBuffer(buffer);
  }

  /** An image that covers `extent` slide pixels: RGBA for the density, one byte a cell for the hatching. */
  setGrid(name: GridName, pixels: Uint8Array, [width, height]: Size, extent: Size): void {
    const gl = this.#gl;
    const texture = this.#grids.get(name)?.texture ?? gl.createTexture();
    const [stored, given, filter] =
      name === "density" ? [gl.RGBA8, gl.RGBA, gl.LINEAR] : [gl.R8, gl.RED, gl.NEAREST];
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, stored, width, height, 0, given, gl.UNSIGNED_BYTE, pixels);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, filter);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, filter);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
    this.#grids.set(name, { texture, extent });
  }

  /** Starts an empty frame. */
  begin(toScreen: Affine, size: Size): void {
    const gl = this.#gl;
    this.#pixelRatio = devicePixelRatio;
    fitCanvas(this.canvas, size);
    this.#toCanvas = chain(toScreen, scale(devicePixelRatio));
    gl.viewport(0, 0, this.canvas.width, this.canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT);
  }

  drawDensity(opacity: number): void {
    this.#drawGrid("density", opacity);
  }

  drawHatching(): void {
    this.#drawGrid("hatch", this.#pixelRatio);
  }

  drawDots(sprites: Sprite[], grouping: Grouping, style: NucleiStyle, radius: number): void {
    const place = this.#useNuclei("dot", grouping, style, radius * this.#pixelRatio);
    for (const sprite of sprites) this.#gl.drawArrays(this.#gl.POINTS, 0, place(sprite).vertexCount);
  }

  drawOutlines(sprites: Sprite[], grouping: Grouping, style: NucleiStyle, width: number): void {
    const gl = this.#gl;
    if (style.fill) {
      const place = this.#useNuclei("fill", grouping, style, 0);
      const drawFans = () => {
        for (const sprite of sprites)
          gl.drawElements(gl.TRIANGLES, place(sprite).fanCount, gl.UNSIGNED_INT, 0);
      };
      // The first pass leaves the stencil set inside the outlines; the second paints there and clears it.
      gl.enable(gl.STENCIL_TEST);
      gl.stencilFunc(gl.NEVER, 0, 255);
      gl.stencilOp(gl.INVERT, gl.KEEP, gl.KEEP);
      drawFans();
      gl.stencilFunc(gl.NOTEQUAL, 0, 255);
      gl.stencilOp(gl.KEEP, gl.ZERO, gl.ZERO);
      drawFans();
      gl.disable(gl.STENCIL_TEST);
    }
    const place = this.#useNuclei("line", grouping, style, (width * this.#pixelRatio + 1) / 2);
    for (const sprite of sprites) gl.drawArrays(gl.TRIANGLE_STRIP, 0, place(sprite).vertexCount);
  }

  destroy(): void {
    this.#gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  #drawGrid(name: GridName, strength: number): void {
    const gl = this.#gl;
    const grid = this.#grids.get(name);
    if (!grid) return;
    const uniform = this.#use(name);
    const toClip = chain(scale(2 / this.canvas.width, -2 / this.canvas.height), shift([-1, 1]));
    const [a, b, c, d, e, f] = chain(scale(...grid.extent), this.#toCanvas, toClip);
    gl.uniformMatrix3fv(uniform("gridToClip"), false, [a, d, 0, b, e, 0, c, f, 1]);
    gl.uniform1f(uniform("strength"), strength);
    gl.bindTexture(gl.TEXTURE_2D, grid.texture);
    gl.bindVertexArray(null);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
  }

  /** Returns the function that readies one sprite for drawing. */
  #useNuclei(name: "line" | "fill" | "dot", grouping: Grouping, style: NucleiStyle, radius: number) {
    const gl = this.#gl;
    const uniform = this.#use(name);
    const [a, b, , d, e] = this.#toCanvas;
    const zoom = zoomOf(this.#toCanvas);
    const colours = grouping.groups.flatMap(({ name, colour }) =>
      [...channels(colour), 255].map((value) =>
        style.hidden.includes(name) ? 0 : (value / 255) * style.opacity,
      ),
    );
    gl.uniformMatrix2fv(uniform("turn"), false, [a / zoom, d / zoom, b / zoom, e / zoom]);
    gl.uniform2f(uniform("canvas"), this.canvas.width, this.canvas.height);
    gl.uniform1f(uniform("radius"), radius);
    gl.uniform4fv(uniform("colours"), colours);
    gl.uniform1i(uniform("chromogen"), [null, "dab", "red"].indexOf(grouping.chromogen));
    gl.uniform1f(uniform("threshold"), grouping.threshold);
    const place = uniform("place");
    return (sprite: Sprite) => {
      // Placed in double precision here, so that the shader sees only small numbers.
      const [x, y] = apply(this.#toCanvas, sprite.origin);
      gl.uniform3f(place, x, y, sprite.unit * zoom);
      gl.bindVertexArray(sprite.array);
      return sprite;
    };
  }

  #use(name: keyof typeof PROGRAMS): Uniforms {
    const compiled = this.#programs.get(name) ?? this.#compile(PROGRAMS[name]);
    this.#programs.set(name, compiled);
    this.#gl.useProgram(compiled.program);
    return compiled.uniforms;
  }

  #compile(sources: { vertex: string; fragment: string }) {
    const gl = this.#gl;
    const program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, sources.vertex],
      [gl.FRAGMENT_SHADER, sources.fragment],
    ] as const) {
      const shader = gl.createShader(kind);
      if (!shader) continue;
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
      throw new Error(`The nuclei shader does not compile: ${gl.getProgramInfoLog(program)}`);
    }
    const locations = new Map<string, WebGLUniformLocation | null>();
    const uniforms: Uniforms = (name) => {
      if (!locations.has(name)) locations.set(name, gl.getUniformLocation(program, name));
      return locations.get(name) ?? null;
    };
    return { program, uniforms };
  }
}
