import { useCallback, useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";
import { useLocation, useSearch } from "wouter";

/** Changes parameters of the address in one step, which is added to the history only if `push` is set. `undefined` removes one. */
export function useSetParams(): (values: Record<string, string | undefined>, options?: { push?: boolean }) => void {
  const [path, navigate] = useLocation();
  return (values, options) => {
    const parameters = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(values)) {
      if (value === undefined) parameters.delete(name);
      else parameters.set(name, value);
    }
    navigate(parameters.size > 0 ? `${path}?${parameters}` : path, { replace: !options?.push });
  };
}

/** A parameter of the address, so that it can be shared. Setting it adds no step to the history unless `push` is set. */
export function useParam(name: string, fallback = ""): [string, (value: string, options?: { push?: boolean }) => void] {
  const setParams = useSetParams();
  useSearch(); // It unescapes what it returns, so it only subscribes.
  return [new URLSearchParams(location.search).get(name) ?? fallback, (value, options) => setParams({ [name]: value === fallback ? undefined : value }, options)];
}

/** A value once it has stopped changing. */
export function useSettled<T>(value: T, ms = 250): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}

/** Acts on single keys, by their `key`, while nobody is typing and no dialog is open. */
export function useKeys(actions: Record<string, ((event: KeyboardEvent) => void) | false | undefined>): void {
  const press = useEffectEvent((event: KeyboardEvent) => {
    const act = Object.hasOwn(actions, event.key) && actions[event.key];
    const typing = event.target instanceof Element && event.target.closest("input, textarea, select, [contenteditable]");
    if (!act || typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    act(event);
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => press(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}

/** Whether a media query matches. */
export function useMedia(query: string): boolean {
  const subscribe = useCallback(
    (listener: () => void) => {
      const media = matchMedia(query);
      media.addEventListener("change", listener);
      return () => media.removeEventListener("change", listener);
    },
    [query],
  );
  return useSyncExternalStore(subscribe, () => matchMedia(query).matches);
}
