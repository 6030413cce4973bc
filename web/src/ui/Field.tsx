import { ChevronDown, Search } from "lucide-react";
import { type ComponentProps, createContext, type ReactElement, type ReactNode, use, useId } from "react";

import { classes } from "./classes";
import css from "./Field.module.css";

const Labelled = createContext<{ id?: string; "aria-describedby"?: string; "aria-invalid"?: boolean }>({});

/** Labels the one Input, TextArea or Select inside it. */
export function Field({ label, hint, error, optional, children }: { label: string; hint?: ReactNode; error?: ReactNode; optional?: boolean; children: ReactNode }): ReactElement {
  const id = useId();
  const note = error || hint;
  return (
    <div className={css.field}>
      <div className={css.label}>
        <label htmlFor={id}>{label}</label>
        {optional && <span className={css.note}>Optional</span>}
      </div>
      <Labelled value={{ id, "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": error ? true : undefined }}>{children}</Labelled>
      {note && (
        <div id={`${id}-note`} className={classes(css.note, Boolean(error) && css.error)}>
          {note}
        </div>
      )}
    </div>
  );
}

type Control<Tag extends "input" | "textarea" | "select"> = Omit<ComponentProps<Tag>, "onChange"> & { mono?: boolean; onValue?: (value: string) => void };

// What is typed here is mostly names and code.
const verbatim = { autoComplete: "off", autoCapitalize: "off", autoCorrect: "off", spellCheck: false };

export function Input({ mono, onValue, className, ...rest }: Control<"input">): ReactElement {
  return <input {...verbatim} {...use(Labelled)} className={classes(css.control, mono && css.mono, className)} onChange={(event) => onValue?.(event.target.value)} {...rest} />;
}

export function TextArea({ mono, onValue, className, ...rest }: Control<"textarea">): ReactElement {
  return (
    <textarea rows={3} {...verbatim} {...use(Labelled)} className={classes(css.control, mono && css.mono, className)} onChange={(event) => onValue?.(event.target.value)} {...rest} />
  );
}

/** An option is its value, or its value and its words. */
export function Select({ options, mono, onValue, className, ...rest }: Control<"select"> & { options: readonly (string | readonly [string, string])[] }): ReactElement {
  return (
    <span className={classes(css.select, className)}>
      <select {...use(Labelled)} className={classes(css.control, mono && css.mono)} onChange={(event) => onValue?.(event.target.value)} {...rest}>
        {options.map((option) => {
          const [value, words] = typeof option === "string" ? [option, option] : option;
          return (
            <option key={value} value={value}>
              {words}
            </option>
          );
        })}
      </select>
      <ChevronDown />
    </span>
  );
}

export function SearchInput({ label, className, ...rest }: Control<"input"> & { label: string }): ReactElement {
  return (
    <span className={classes(css.search, className)}>
      <Search />
      <Input type="search" aria-label={label} placeholder={label} {...rest} />
    </span>
  );
}

interface CheckboxProps {
  label: ReactNode;
  hint?: ReactNode;
  checked: boolean;
  disabled?: boolean;
  onValue: (checked: boolean) => void;
}

export function Checkbox({ label, hint, onValue, ...rest }: CheckboxProps): ReactElement {
  return (
    <label className={css.checkbox}>
      <input type="checkbox" onChange={(event) => onValue(event.target.checked)} {...rest} />
      <span>
        {label}
        {hint && <span className={css.note}>{hint}</span>}
      </span>
    </label>
  );
}
