import { yaml } from "@codemirror/lang-yaml";
import { StreamLanguage } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

/** A language of `#` comments, quoted strings and keywords. */
function simple(keyword: RegExp, onlyFirst: boolean): Extension {
  return StreamLanguage.define({
    languageData: { commentTokens: { line: "#" } },
    token(stream) {
      if (stream.eatSpace()) return null;
      const placed = !onlyFirst || stream.pos === stream.indentation();
      if (placed && stream.match(/^#.*/)) return "comment";
      if (stream.match(/^("(\\.|[^"\\])*"|`[^`]*`)/)) return "string";
      if (!stream.match(/^[\w.]+/)) stream.next();
      return placed && keyword.test(stream.current()) ? "keyword" : null;
    },
  });
}

export const languages = {
  // Only this wraps: in the others, a wrapped line would seem to have another depth.
  text: EditorView.lineWrapping,
  yaml: yaml(),
  rego: simple(/^(package|import|default|if|else|contains|in|not|some|every|true|false|null)$/, false),
  dockerfile: simple(/^(FROM|RUN|COPY|ADD|ENV|ARG|USER|WORKDIR|SHELL|CMD|ENTRYPOINT|LABEL|EXPOSE|MAINTAINER)$/, true),
} satisfies Record<string, Extension>;
