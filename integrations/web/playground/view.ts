// The scene, its lights, and a camera that follows the character.

import {
  BackSide,
  type Box3,
  Color,
  DirectionalLight,
  Fog,
  HemisphereLight,
  Mesh,
  NeutralToneMapping,
  PerspectiveCamera,
  PMREMGenerator,
  Scene,
  ShaderMaterial,
  SphereGeometry,
  Vector3,
  WebGLRenderer,
} from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import { RoomEnvironment } from 'three/addons/environments/RoomEnvironment.js';

import { Terrain } from './terrain.js';

const HORIZON = new Color('#b98d8a');
const DUSK = new Color('#65629b');
const ZENITH = new Color('#1c2346');
const SUN = new Vector3(2.6, 4.2, 3.2);
const HUMAN_HEIGHT = 1.7;

export class View {
  readonly scene = new Scene();
  readonly camera = new PerspectiveCamera(36);
  readonly terrain = new Terrain();
  private readonly renderer: WebGLRenderer;
  private readonly orbit: OrbitControls;
  private readonly sun = new DirectionalLight('#ffe9d2', 2.6);
  private readonly rim = new DirectionalLight('#9db8ff', 1.1);
  private readonly sky = sky();
  private readonly fog = new Fog(HORIZON);
  /** The world's units in a metre, were the character of a human's size. */
  private size = 1;
  private centreHeight = 1;
  private hasHills = true;

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.renderer = new WebGLRenderer({ canvas, antialias: true });
    this.renderer.toneMapping = NeutralToneMapping;
    this.renderer.shadowMap.enabled = true;
    this.orbit = new OrbitControls(this.camera, canvas);
    this.orbit.enablePan = false;
    this.orbit.enableDamping = true;
    this.orbit.dampingFactor = 0.15;
    this.orbit.maxPolarAngle = 0.52 * Math.PI;
    this.sun.castShadow = true;
    this.sun.shadow.mapSize.setScalar(1024);
    this.sun.shadow.radius = 3;
    this.sun.shadow.intensity = 0.85;
    this.rim.position.set(-3, 2, -4);
    this.scene.fog = this.fog;
    // Metal is black with nothing to reflect.
    this.scene.environment = new PMREMGenerator(this.renderer).fromScene(new RoomEnvironment(), 0.04, 0.1, 100, {
      size: 64,
    }).texture;
    this.scene.environmentIntensity = 0.3;
    this.scene.add(
      this.sky,
      this.terrain.mesh,
      this.sun,
      this.sun.target,
      this.rim,
      new HemisphereLight('#c5d0ff', '#4a4252', 0.7),
    );
  }

  /** Fits the whole stage to a character with these bounds, so that a mouse and a giant both look right. */
  frame(bounds: Box3, forward: Vector3): void {
    const extent = bounds.getSize(new Vector3());
    const size = (this.size = Math.max(extent.y, 1.15 * extent.z, 0.7 * extent.x) / HUMAN_HEIGHT || 1);
    this.centreHeight = Math.max(bounds.max.y - 0.48 * extent.y, 0.2 * size);
    this.terrain.reshape(size, this.hasHills);
    this.fog.near = 7 * size;
    this.fog.far = 27 * size;
    this.camera.near = 0.05 * size;
    this.camera.far = 100 * size;
    this.sky.scale.setScalar(60 * size);
    this.orbit.minDistance = 0.8 * size;
    this.orbit.maxDistance = 10 * size;
    const reach = 2.2 * size;
    Object.assign(this.sun.shadow.camera, {
      left: -reach,
      right: reach,
      top: reach,
      bottom: -reach,
      near: size,
      far: 12 * size,
    });
    this.sun.shadow.camera.updateProjectionMatrix();
    this.sun.shadow.normalBias = 0.02 * size;
    bounds.getCenter(this.orbit.target).setY(this.centreHeight);
    const heading = Math.atan2(forward.x, forward.z) - 0.42;
    this.camera.position.setFromSphericalCoords(4.1 * size, 1.44, heading).add(this.orbit.target);
  }

  setHills(hasHills: boolean): void {
    this.hasHills = hasHills;
    this.terrain.reshape(this.size, hasHills);
  }

  /** Draws a frame, `dt` seconds after the last, around the point that the character stands on. */
  draw(dt: number, feet: Vector3): void {
    const { camera, orbit, canvas } = this;
    const step = feet
      .clone()
      .setY(feet.y + this.centreHeight)
      .sub(orbit.target)
      .multiplyScalar(1 - 2 ** (-dt / 0.09));
    orbit.target.add(step);
    camera.position.add(step);
    orbit.update();
    camera.position.y = Math.max(
      camera.position.y,
      this.terrain.heightAt(camera.position.x, camera.position.z) + 0.2 * this.size,
    );
    camera.lookAt(orbit.target);
    this.terrain.follow(feet);
    this.sky.position.copy(camera.position);
    this.sun.target.position.copy(feet);
    this.sun.position.copy(feet).addScaledVector(SUN, this.size);

    const ratio = Math.min(devicePixelRatio, 2);
    const width = Math.max(Math.floor(canvas.clientWidth * ratio), 1);
    const height = Math.max(Math.floor(canvas.clientHeight * ratio), 1);
    if (canvas.width !== width || canvas.height !== height) this.renderer.setSize(width, height, false);
    camera.aspect = width / height;
    camera.zoom = Math.min(camera.aspect / 0.85, 1);
    camera.updateProjectionMatrix();
    this.renderer.render(this.scene, camera);
  }
}

/** A dome that has the fog's colour at the horizon. */
function sky(): Mesh {
  const material = new ShaderMaterial({
    side: BackSide,
    depthWrite: false,
    uniforms: { horizon: { value: HORIZON }, dusk: { value: DUSK }, zenith: { value: ZENITH } },
    vertexShader: `varying vec3 direction;
      void main() {
        direction = position;
        gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
      }`,
    fragmentShader: `varying vec3 direction;
      uniform vec3 horizon, dusk, zenith;
      void main() {
        float height = max(normalize(direction).y - 0.01, 0.0);
        gl_FragColor = vec4(mix(mix(zenith, dusk, exp(-9.0 * height)), horizon, exp(-150.0 * height * height - 14.0 * height)), 1.0);
        #include <colorspace_fragment>
      }`,
  });
  const dome = new Mesh(new SphereGeometry(1, 24, 12), material);
  // Drawn last, it costs only the pixels that nothing covers.
  dome.renderOrder = 1;
  return dome;
}
