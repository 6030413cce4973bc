/** What a library must put on a style element that it adds, to pass the content security policy. */
export const styleNonce = document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";
