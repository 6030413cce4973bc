package e2b

import "net/http"

func (a *Adapter) envdRoutes() http.Handler { return http.NotFoundHandler() }
