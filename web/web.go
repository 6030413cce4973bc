// Package web holds the built console. `make build` fills dist.
package web

import "embed"

// Dist has the console under dist/app, unless the program was built without it.
//
//go:embed all:dist
var Dist embed.FS
