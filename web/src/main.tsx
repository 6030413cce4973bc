import "./ui/tokens.css";
import "./ui/base.css";

import { QueryClientProvider } from "@tanstack/react-query";
import { lazy, StrictMode, Suspense } from "react";
import { createRoot } from "react-dom/client";

import { signInPath } from "./api/address";
import { cache } from "./api/cache";
import { Boundary } from "./shell/Boundary";
import { SignedIn } from "./shell/SignedIn";
import { applyTheme } from "./shell/theme";
import { Toasts } from "./ui/Toast";

const SignIn = lazy(() => import("./pages/signin"));

applyTheme();
createRoot(document.getElementById("root") ?? document.body).render(
  <StrictMode>
    <QueryClientProvider client={cache}>
      <Boundary>
        <Suspense>{location.pathname === signInPath ? <SignIn /> : <SignedIn />}</Suspense>
      </Boundary>
      <Toasts />
    </QueryClientProvider>
  </StrictMode>,
);
