package e2b

import "net/http"

func (a *Adapter) interpreterRoutes() http.Handler { return http.NotFoundHandler() }
