export interface Words {
  title: string;
  advice: string;
}

const failed: Words = { title: "The sign-in failed", advice: "Try again. If it keeps failing, an operator finds the cause in the API’s log." };

export const spentLink: Words = { title: "This link no longer works", advice: "A link works once, for 5 minutes. Get a new one below." };

const byCode = new Map(
  Object.entries<Words>({
    no_provider: { title: "Single sign-on is not set up", advice: "Use a one-time link, or ask an operator to connect your identity provider." },
    unreachable: { title: "Your identity provider does not answer", advice: "Try again shortly. A one-time link works without it." },
    denied: { title: "The sign-in was declined", advice: "It was cancelled, or your identity provider does not let you use Glovebox." },
    state: { title: "This sign-in has expired", advice: "It took over 15 minutes, or began in another tab or browser. Start again here." },
    rejected: { title: "Your identity provider’s answer was refused", advice: failed.advice },
    unverified: { title: "Your address is not verified", advice: "Verify it with your identity provider and try again, or ask an operator." },
    no_role: { title: "You have no role yet", advice: "Ask an admin to give one of your groups a role, then sign in again." },
    blocked: { title: "You have been blocked", advice: "An admin of your tenant can let you in again." },
  }),
);

/** Anyone can put a code in a link, so the code itself is never shown. */
export function wordsFor(code: string): Words {
  return byCode.get(code) ?? failed;
}
