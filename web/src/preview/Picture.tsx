import { type ReactElement, useEffect, useRef, useState } from "react";

import css from "./preview.module.css";

/** Paints an image's first frame. It gets no URL, since "open in a new tab" would make that a document of this origin. */
export function Picture({ content, height }: { content: Uint8Array<ArrayBuffer>; height: number }): ReactElement {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [broken, setBroken] = useState<Uint8Array>();
  useEffect(() => {
    let current = true;
    const paint = (bitmap: ImageBitmap): void => {
      if (current && canvas.current) {
        Object.assign(canvas.current, { width: bitmap.width, height: bitmap.height });
        canvas.current.getContext("2d")?.drawImage(bitmap, 0, 0);
      }
      bitmap.close();
    };
    createImageBitmap(new Blob([content])).then(paint, () => setBroken(content));
    return () => void (current = false);
  }, [content]);
  return broken === content ? (
    <div className={css.strip} data-tone="warn">
      This starts like an image, but cannot be decoded. Hex shows its bytes.
    </div>
  ) : (
    <div className={css.picture}>
      <canvas ref={canvas} width={0} height={0} role="img" aria-label="The image" style={{ maxHeight: height }} />
    </div>
  );
}
