/** What `build.ts` supplies. */

declare const WORKER_SOURCE: string;

declare module "*.css" {
  const text: string;
  export default text;
}
declare module "*.html" {
  const text: string;
  export default text;
}
declare module "*.glsl" {
  const text: string;
  export default text;
}
