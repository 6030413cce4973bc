export { Clamp } from "./Clamp";
export { textOf } from "./decode";
export { Exact } from "./Exact";
export { hasPadding } from "./padding";
export { HexParts, TextParts } from "./Parts";
export { Panel } from "./Panel";
export { Preview, StreamPreview } from "./Preview";
