export { Editor, type EditorHandle, type EditorProps } from "./Editor";
export { type Fault, faultsIn } from "./faults";
